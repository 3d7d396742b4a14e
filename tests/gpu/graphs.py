"""Replays the deep method's stages as CUDA graphs, each one launch in place of hundreds.

This belongs in recognition/deep once it has passed on a GPU.
"""

import torch

WARM_UP_RUNS = 3


class Replayed:
    """One graph for each combination of shapes and plain arguments. A result lasts until the next call."""

    def __init__(self, function):
        self._function, self._captures = function, {}

    def __call__(self, *arguments):
        key = tuple(argument.shape if torch.is_tensor(argument) else argument for argument in arguments)
        if key not in self._captures:
            self._captures[key] = self._capture(arguments)
        graph, inputs, result = self._captures[key]
        for fixed, argument in zip(inputs, arguments, strict=True):
            if torch.is_tensor(fixed):
                fixed.copy_(argument)
        graph.replay()
        return result

    def _capture(self, arguments):
        inputs = [argument.clone() if torch.is_tensor(argument) else argument for argument in arguments]
        # Libraries make their handles and tables on first use, which a capture would not allow.
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_RUNS):
                self._function(*inputs)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = self._function(*inputs)
        return graph, inputs, result


def replaying(recognizer):
    stages = recognizer.stages
    stages.search, stages.follow = Replayed(stages.search), Replayed(stages.follow)
    return recognizer
