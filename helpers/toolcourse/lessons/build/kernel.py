"""Makes Jupyter run notebooks on this interpreter, whatever other kernels the machine has."""

from jupyter_client.kernelspec import KernelSpecManager


class OwnKernel(KernelSpecManager):
    """With no folder to search, Jupyter offers only the Python that it runs on."""

    def _kernel_dirs_default(self) -> list[str]:
        return []
