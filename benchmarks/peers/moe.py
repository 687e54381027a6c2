"""Times chapter 10's layer of experts in PyTorch, eager and compiled, and in the sonic-moe package if that is installed.

All from the logits on is timed: the softmax, the top K and the sort by expert too.
Each library gets the weights in its own layout.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import timing
from timing import Job, Shape, Trial

FORWARD, TRAINING = "moe-forward", "moe-training"
SHAPE = {"T": 24576, "d": 1536, "n": 256, "E": 128, "K": 8}
MOST_FLUSHES = 256  # SonicMoE's Python can take longer than its kernels


class Inputs(NamedTuple):
    x: Any  # [T, d]
    w1: Any  # [E, 2n, d]
    w2: Any  # [E, d, n]
    logits: Any  # [T, E], in FP32


Route = Callable[[Any, int], Any]  # takes the logits and K, and gives scores and experts, each [T, K]
Layer = Callable[..., Any]  # takes x, w1, w2, scores and experts, and gives [T, d]
Split = Callable[[Any], tuple[Any, Any]]  # takes H, and gives its gates and the values that they gate


class Library(NamedTuple):
    version: str
    route: Route
    layer: Layer
    split: Split


def halves(h: Any) -> tuple[Any, Any]:
    gate, up = h.chunk(2, -1)
    return gate, up


def interleaved(h: Any) -> tuple[Any, Any]:
    return h[..., 0::2], h[..., 1::2]


def draw(shape: Shape) -> Inputs:
    import torch

    T, d, n, E = (shape[size] for size in "TdnE")
    normal = partial(torch.randn, dtype=torch.bfloat16, device=timing.DEVICE)
    logits = torch.randn(T, E, device=timing.DEVICE)
    return Inputs(normal(T, d), normal(E, 2 * n, d) / d**0.5, normal(E, d, n) / n**0.5, logits)


def top_k(logits: Any, k: int) -> tuple[Any, Any]:
    scores, experts = logits.softmax(-1).topk(k, sorted=False)
    return scores, experts.int()  # the fewer bits, the faster the sort


def activations(x: Any, w1: Any, experts: Any) -> tuple[Any, Any, Any]:
    """Gives A with its rows sorted by expert, each row's place in experts, and the row at which each expert ends."""
    import torch

    ascending, slots = experts.flatten().sort()
    # bincount would wait for the GPU, to learn the size of its result.
    numbers = torch.arange(len(w1), dtype=ascending.dtype, device=x.device)
    ends = torch.searchsorted(ascending, numbers, right=True, out_int32=True)
    gate, up = halves(torch._grouped_mm(x.index_select(0, slots // experts.shape[1]), w1.mT, offs=ends))
    return torch.nn.functional.silu(gate) * up, slots, ends


def gathering(x: Any, w1: Any, w2: Any, scores: Any, experts: Any) -> Any:
    """Each token fetches its experts' results, and weighs them."""
    import torch

    a, slots, ends = activations(x, w1, experts)
    y = torch._grouped_mm(a, w2.mT, offs=ends)
    rows = torch.empty_like(slots).scatter(0, slots, torch.arange(len(slots), device=x.device))
    return (y.index_select(0, rows).view(*scores.shape, -1) * scores.to(y.dtype)[..., None]).sum(1)


def scattering(x: Any, w1: Any, w2: Any, scores: Any, experts: Any) -> Any:
    """The scores weigh A, which is narrower than the results. Each result is then added to its token."""
    import torch

    a, slots, ends = activations(x, w1, experts)
    y = torch._grouped_mm(a * scores.flatten().index_select(0, slots).to(a.dtype)[:, None], w2.mT, offs=ends)
    return torch.zeros_like(x).index_add(0, slots // experts.shape[1], y)


def expert_by_expert(split: Split, x: Any, w1: Any, w2: Any, scores: Any, experts: Any) -> Any:
    """Is the reference."""
    import torch

    out = torch.zeros_like(x)
    for expert, (first, second) in enumerate(zip(w1.unbind(), w2.unbind())):
        tokens, places = torch.where(experts == expert)
        gate, up = split(x[tokens] @ first.T)
        out = out.index_add(0, tokens, (gate * gate.sigmoid() * up) @ second.T * scores[tokens, places, None])
    return out


def forward(library: Library, inputs: Inputs, k: int) -> tuple[Any, ...]:
    """Gives the experts and the output."""
    scores, experts = library.route(inputs.logits, k)
    return experts, library.layer(inputs.x, inputs.w1, inputs.w2, scores, experts)


def train(library: Library, inputs: Inputs, k: int, d_out: Any) -> tuple[Any, ...]:
    """Gives the same, and then the gradients of x, w1, w2 and the scores."""
    import torch

    scores, experts = library.route(inputs.logits, k)
    leaves = [tensor.detach().requires_grad_() for tensor in (inputs.x, inputs.w1, inputs.w2, scores)]
    with torch.enable_grad():
        out = library.layer(*leaves, experts)
    return experts, out.detach(), *torch.autograd.grad(out, leaves, d_out)


def kept_bytes(run: Callable[[], Any], inputs: Inputs) -> int:
    """Adds up the allocations that autograd holds for the backward pass, but for the weights."""
    import torch

    held = {}

    def keep(tensor: Any) -> Any:
        held[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        run()
    weights = {weight.untyped_storage().data_ptr() for weight in (inputs.w1, inputs.w2)}
    return sum(storage.nbytes() for address, storage in held.items() if address not in weights)


def sample_rows(split: Split, inputs: Inputs, d_out: Any, results: tuple[Any, ...]) -> tuple[Any, Any]:
    """Works out one expert's tokens in FP32. That gives their rows of each result, and that expert's gradients."""
    import torch

    experts, *tensors = results
    expert = int(experts[-1, -1])
    tokens = torch.where(experts == expert)[0]
    chosen = experts[tokens].long()

    def route(logits: Any, _k: int) -> tuple[Any, Any]:
        return logits.softmax(-1).gather(1, chosen), chosen

    few = Inputs(inputs.x[tokens].float(), inputs.w1.float(), inputs.w2.float(), inputs.logits[tokens])
    reference = Library("", route, partial(expert_by_expert, split), split)
    _, *wanted = train(reference, few, chosen.shape[1], d_out[tokens].float())

    def rows(tensors: list[Any], of_tokens: Any) -> Any:
        """Makes a row of each result's sample. Zeros bring them to one length, and change no norm."""
        places = of_tokens, of_tokens, expert, expert, of_tokens
        samples = [tensor[place].flatten().float() for tensor, place in zip(tensors, places)]
        return torch.nn.utils.rnn.pad_sequence(samples, batch_first=True)

    return rows(tensors, tokens), rows(wanted[: len(tensors)], slice(None))


def prepare(load: Callable[[Shape], Library], problem: str, shape: Shape) -> Trial:
    import torch

    library, inputs = load(shape), draw(shape)
    d_out = torch.randn_like(inputs.x)
    sample = partial(sample_rows, library.split, inputs, d_out)
    if problem == FORWARD:
        return Trial(library.version, partial(forward, library, inputs, shape["K"]), sample, most_flushes=MOST_FLUSHES)
    run = partial(train, library, inputs, shape["K"], d_out)
    run()  # so that what compiling saves is not counted
    return Trial(library.version, run, sample, kept_bytes(run, inputs), MOST_FLUSHES)


def eager(layer: Layer, _shape: Shape) -> Library:
    import torch

    return Library(f"{torch.__version__}, {layer.__name__}", top_k, layer, halves)


def compiled(layer: Layer, _shape: Shape) -> Library:
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # the script's processes are parallel enough
    import torch

    whole = partial(torch.compile, dynamic=False, fullgraph=True)
    return Library(f"of PyTorch {torch.__version__}, {layer.__name__}", whole(top_k), whole(layer), halves)


def sonic(shape: Shape) -> Library:
    """Its first run tunes each of its products, which takes minutes."""
    if find_spec("sonicmoe") is None:
        raise ModuleNotFoundError("the sonic-moe package is not installed")
    import sonicmoe
    import torch

    tokens = torch.arange(shape["T"], dtype=torch.int32, device=timing.DEVICE).repeat_interleave(shape["K"])

    def route(logits: Any, k: int) -> Any:
        # The two flags say that the softmax comes before the top K, and is not normalised again.
        return sonicmoe.functional.TC_Softmax_Topk_Router_Function.apply(logits, shape["E"], k, False, False)

    def layer(x: Any, w1: Any, w2: Any, scores: Any, experts: Any) -> Any:
        out, _counts = sonicmoe.moe_general_routing_inputs(
            x,
            router_scores=scores.flatten(),
            token_indices=tokens,
            expert_indices=experts.flatten(),
            w1=w1.permute(1, 2, 0),
            b1=None,
            w2=w2.permute(1, 2, 0),
            b2=None,
            E=shape["E"],
            stream_id=torch.cuda.current_stream().cuda_stream,
            activation_type=sonicmoe.enums.ActivationType.SWIGLU,
            is_inference_mode_enabled=not x.requires_grad,
        )
        return out

    return Library(sonicmoe.__version__, route, layer, interleaved)


def jobs(peer: str, load: Callable[[Shape], Library]) -> list[Job]:
    return [Job(peer, problem, SHAPE, partial(prepare, load, problem)) for problem in (FORWARD, TRAINING)]


GROUPS = [
    jobs("PyTorch", partial(eager, gathering)) + jobs("PyTorch", partial(eager, scattering)),
    *([job] for layer in (gathering, scattering) for job in jobs("torch.compile", partial(compiled, layer))),
    jobs("SonicMoE", sonic),
]

if __name__ == "__main__":
    sys.exit(timing.main(__doc__, GROUPS))
