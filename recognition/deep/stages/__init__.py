"""All that the deep method computes on its device, in torch. The graphs that a CPU runs are exports."""
