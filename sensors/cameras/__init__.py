"""RealSense and Azure Kinect cameras, whose SDKs run in a child process."""
