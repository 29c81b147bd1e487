"""A model's tensors, to and from `model.safetensors`.

Those of its `net` are stored under their names in `net`. Any others, which a subclass may add, get
the prefix `self.`.
"""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from orchardvision.io.errors import InputError
from orchardvision.io.weights import WEIGHTS, member


def _stored_name(name: str) -> str:
    return name.removeprefix("net.") if name.startswith("net.") else f"self.{name}"


def serialised(model: nn.Module) -> bytes:
    """The content of the model's file."""
    # Copied, since the format refuses tensors that share memory.
    state = model.state_dict().items()
    return save({_stored_name(name): tensor.cpu().contiguous().clone() for name, tensor in state})


def read_weights(folder: Path) -> dict[str, Tensor]:
    """The tensors of a weight folder, on the CPU."""
    try:
        return load_file(member(folder, WEIGHTS))
    except SafetensorError as error:
        raise InputError(f"{folder / WEIGHTS}: damaged or incomplete ({error})") from error


def load_strictly(model: nn.Module, weights: dict[str, Tensor]) -> None:
    """Loads the tensors, which must be exactly the model's by name and shape.

    Only layers that a subclass adds beside `net` may all be absent. They then stay as they are.
    """
    state = model.state_dict()
    if weights and not any(name.startswith("self.") for name in weights):
        weights = weights | {f"self.{k}": v for k, v in state.items() if not k.startswith("net.")}
    expected = {(_stored_name(name), tensor.shape) for name, tensor in state.items()}
    found = {(name, tensor.shape) for name, tensor in weights.items()}
    if odd := sorted({name for name, _ in expected ^ found}):
        raise InputError(f"the weights do not fit their config: {len(odd)} differ, as {odd[0]}")
    model.load_state_dict({name: weights[_stored_name(name)] for name in state})
