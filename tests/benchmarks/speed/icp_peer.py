"""What a user would assemble otherwise: Open3D's point-to-plane ICP of the upper face against each template.

It is told where the nose is and how the head is turned, which DepthFace has to find out.
"""

import numpy as np
import open3d
from open3d.pipelines import registration

from sensors.lens import ray_map

RADIUS_MM, BELOW_NOSE_MM = 80, 15
# Set for speed. With every pixel and Open3D's own 30 iterations it would be far slower, and flatter us.
VOXEL_MM, ITERATIONS = 3.0, 4
MAX_PAIR_MM = 10
KEPT_SHARE = 0.8


def use_threads(count):
    open3d.utility.set_max_threads(count)


def upper_face(frame, nose_mm, rotation):
    """A point cloud in head axes."""
    lens = frame.intrinsics
    reach = round(RADIUS_MM * lens.fx / nose_mm[2])
    column, row = map(round, lens.project(nose_mm))
    box = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
    points = (ray_map(lens)[box] * (frame.depth[box][..., None] * frame.unit_mm)).reshape(-1, 3)
    points = (points - nose_mm) @ rotation
    points = points[(np.linalg.norm(points, axis=1) < RADIUS_MM) & (points[:, 1] > -BELOW_NOSE_MM)]
    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(VOXEL_MM)


def template(frame, nose_mm, rotation):
    cloud = upper_face(frame, nose_mm, rotation)
    cloud.estimate_normals()
    return cloud


def nearest(templates, frame, nose_mm, rotation):
    """The index of the template that fits best."""
    probe = upper_face(frame, nose_mm, rotation)
    return int(np.argmin([_distance_mm(probe, cloud) for cloud in templates]))


def _distance_mm(probe, cloud):
    fit = registration.registration_icp(
        probe,
        cloud,
        MAX_PAIR_MM,
        estimation_method=registration.TransformationEstimationPointToPlane(),
        criteria=registration.ICPConvergenceCriteria(max_iteration=ITERATIONS),
    )
    own, other = np.asarray(fit.correspondence_set).T
    moved = np.asarray(probe.points)[own] @ fit.transformation[:3, :3].T + fit.transformation[:3, 3]
    gaps = np.einsum("nd,nd->n", moved - np.asarray(cloud.points)[other], np.asarray(cloud.normals)[other])
    return np.sqrt(np.mean(np.sort(gaps**2)[: round(KEPT_SHARE * len(gaps))]))
