"""Makes Jupyter run notebooks on this interpreter, whatever other kernels the machine has."""

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from traitlets import Dict, Unicode


class OwnKernel(KernelSpecManager):
    """With no folder to search, Jupyter offers only the Python that it runs on."""

    variables = Dict(Unicode(), help="Set for each kernel, and not for a terminal.").tag(config=True)

    def _kernel_dirs_default(self) -> list[str]:
        return []

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        spec = super().get_kernel_spec(kernel_name)
        spec.env |= {name: value.replace("$", "$$") for name, value in self.variables.items()}  # a template
        return spec
