import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import kernmill
import pytest

torch = pytest.importorskip("torch")
nn = torch.nn

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=gpu)]


@pytest.fixture(autouse=True)
def exact_and_seeded():
    torch.manual_seed(1)
    torch.backends.cudnn.allow_tf32 = False


def pair(model, device="cpu"):
    model = model.to(device)
    return kernmill.torch.convert(copy.deepcopy(model)), model


def small_model():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.Tanh(),
        nn.ConvTranspose2d(8, 4, 2, stride=2, groups=2),
    )


def step(model, x, parameters=None):
    """The output, and the gradients of the input and of every weight."""
    x = x.detach().requires_grad_()
    y = model(x)
    weights = [p for p in model.parameters() if p.dim() > 1 or parameters == "all"]
    return y, *torch.autograd.grad(y.float().sin().sum(), [x, *weights])


def assert_close(ours, theirs, tolerance=1e-5):
    for got, expected in zip(ours, theirs, strict=True):
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        assert (got - expected).double().norm() <= tolerance * expected.double().norm()


LAYERS = [
    lambda: nn.Conv1d(6, 4, 4, padding="same", dilation=3),
    lambda: nn.Conv2d(6, 9, (3, 2), stride=(2, 1), padding=(1, 0), groups=3),
    lambda: nn.Conv2d(6, 6, 3, padding=1, groups=6, bias=False, padding_mode="reflect"),
    lambda: nn.Conv3d(6, 2, 2, stride=2),
    lambda: nn.ConvTranspose1d(6, 4, 3, dilation=3, output_padding=2),
    lambda: nn.ConvTranspose2d(6, 4, 3, stride=2, padding=1, output_padding=1, groups=2),
    lambda: nn.ConvTranspose3d(6, 1, 2, stride=(1, 2, 3)),
]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("make", LAYERS)
def test_outputs_and_gradients_match(make, device):
    ours, theirs = pair(make(), device)
    rank = theirs.weight.dim() - 2
    x = torch.randn(2, 6, *[7] * rank, device=device)
    for given in x, x.movedim(1, -1).contiguous().movedim(-1, 1), x[0], x[:, :, ::2]:
        got, expected = step(ours, given, "all"), step(theirs, given, "all")
        assert "_Convolution" in str(got[0].grad_fn) + str(got[0].grad_fn.next_functions)
        assert got[0].is_contiguous() == expected[0].is_contiguous()
        assert_close(got, expected)
    assert ours(x[:0]).shape == theirs(x[:0]).shape


def test_the_output_has_the_memory_format_that_pytorch_gives():
    ours, theirs = pair(nn.ConvTranspose2d(4, 6, 3))
    for x in torch.randn(2, 4, 1, 1), torch.randn(5, 5, 2, 4).permute(2, 3, 0, 1):
        assert ours(x).stride() == theirs(x).stride()


def test_tensors_whose_memory_is_not_their_values():
    ours, theirs = pair(nn.Conv2d(2, 2, 1))
    x = torch.randn(1, 2, 3, 3)
    for lazy in torch._neg_view(x), torch._efficientzerotensor(x.shape):
        gradients = [torch.autograd.grad(layer(x), layer.weight, lazy) for layer in (ours, theirs)]
        assert_close([ours(lazy), *gradients[0]], [theirs(lazy), *gradients[1]])
    assert kernmill.reduce(torch.tensor([1 + 2j]).conj().imag) == -2
    x.untyped_storage().resize_(0)
    with pytest.raises(BufferError, match="has no memory"):
        kernmill.reduce(x)


def test_a_vectorized_jacobian_and_the_count_of_operations():
    x, results = torch.randn(2, 3, 4, 4), []
    for model in pair(small_model()):
        with torch.utils.flop_counter.FlopCounterMode(display=False) as counter:
            model[0](x.requires_grad_()).sum().backward()
        jacobian = torch.autograd.functional.jacobian(model, x, vectorize=True)
        results.append([jacobian, torch.tensor(counter.get_total_flops())])
    assert_close(*results)


@pytest.mark.parametrize("format", [torch.contiguous_format, torch.channels_last])
def test_packed_layers_follow_their_weights(format, monkeypatch):
    theirs = small_model().eval()
    ours = kernmill.torch.convert(copy.deepcopy(theirs), pack=True)
    x = torch.randn(2, 3, 8, 8).to(memory_format=format)
    packed, pack = [], kernmill._core.pack_plan
    monkeypatch.setattr(kernmill._core, "pack_plan", lambda *a: packed.append(a) or pack(*a))
    for assign in False, True:
        theirs.load_state_dict(small_model().state_dict())
        ours.load_state_dict(copy.deepcopy(theirs.state_dict()), assign=assign)
        with torch.inference_mode():
            assert_close([ours(x), ours(x)], [theirs(x)] * 2)
    assert len(packed) == 2 * 2
    assert_close(step(pickle.loads(pickle.dumps(ours)), x), step(theirs, x))


@pytest.mark.parametrize("compiled", [False, True])
def test_a_packed_layer_follows_a_fused_optimizer(compiled):
    layer, frozen = (kernmill.torch.convert(nn.Conv2d(64, 64, 3), pack=True) for _ in range(2))
    optimizer = torch.optim.AdamW(layer.parameters(), lr=0.1, fused=True)
    x = torch.randn(1, 64, 6, 6)
    layer(x).sum().backward()
    with torch.no_grad():
        layer(x), frozen(x)
        packed = frozen._packer.latest
        torch.compile(optimizer.step, backend="eager", disable=not compiled)()
        assert_close([layer(x)], [nn.functional.conv2d(x, layer.weight, layer.bias)])
    assert frozen._packer.latest is packed


def test_a_layer_follows_its_attributes():
    x = torch.randn(1, 2, 9, 9)
    layers = pair(nn.Conv2d(2, 3, 3, stride=2, padding=1))
    for change in {}, {"stride": 1}, {"padding": (2, 2), "dilation": [2, 2]}, {"padding": "same"}:
        for layer in layers:
            vars(layer).update(change)
        assert_close(*[step(layer, x) for layer in layers])


def test_a_layer_follows_a_list_that_changes_and_a_replaced_convolution():
    x = torch.randn(1, 2, 9, 9)
    layers = pair(nn.Conv2d(2, 3, 3))
    for layer in layers:
        layer.padding = [1, 1]
        layer(x)
        layer.padding[0] = 2
    assert_close(*[step(layer, x) for layer in layers])
    for layer in layers:
        layer._conv_forward = lambda x, w, bias: nn.functional.conv2d(x.flip(2), w, bias)
    assert_close(*[step(layer, x) for layer in layers])


@pytest.mark.parametrize("device", DEVICES)
def test_tensors_may_start_anywhere(device):
    ours, theirs = pair(nn.Conv2d(8, 8, 3), device)
    memory = torch.randn(1 + 8 * 64, device=device)
    for x in memory[:-1], memory[1:]:
        assert_close(step(ours, x.view(1, 8, 8, 8)), step(theirs, x.view(1, 8, 8, 8)))


def test_a_transposed_layer_with_no_output_is_pytorchs_to_refuse():
    for layer in pair(nn.ConvTranspose2d(2, 3, 2, padding=1)):
        with pytest.raises(RuntimeError, match="Output size is too small"):
            layer(torch.ones(1, 2, 1, 4))


def test_output_size_and_second_derivatives():
    results = []
    x = torch.randn(1, 2, 3, 3, requires_grad=True)
    for layer in pair(nn.ConvTranspose2d(2, 3, 3, stride=2)):
        y = layer(x, output_size=[8, 7])
        first = torch.autograd.grad(y.square().sum(), [x, layer.weight], create_graph=True)
        results.append(torch.autograd.grad(sum(g.square().sum() for g in first), [x, layer.weight]))
    assert_close(*results)


@pytest.mark.parametrize("device", DEVICES)
def test_autocast(device):
    ours, theirs = pair(small_model(), device)
    x = torch.randn(2, 3, 8, 8, device=device)
    with torch.autocast(device, torch.bfloat16):
        assert_close(step(ours, x), step(theirs, x), 3e-2)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("format", [torch.contiguous_format, torch.channels_last])
def test_compile_makes_one_graph(device, format):
    backend = "inductor" if device == "cuda" else "aot_eager"  # the CPU's takes a minute
    ours, theirs = pair(small_model().to(memory_format=format), device)
    compiled = torch.compile(ours, fullgraph=True, backend=backend)
    for size in 8, 6:
        x = torch.randn(2, 3, size, size, device=device)
        assert_close(step(compiled, x), step(theirs, x), 1e-4)


@pytest.mark.parametrize("channels_last", [False, True])
def test_the_op_keeps_pytorchs_rules(channels_last):
    kernmill.torch.convert(nn.Identity())
    tensors = [torch.randn(s, requires_grad=True) for s in [(2, 4, 5, 5), (6, 2, 3, 3), (6,)]]
    geometry = [1, 1], [0, 0], [0, 0], [1, 1], 2, channels_last, None
    results = torch.library.opcheck(
        torch.ops.kernmill.conv, (*tensors, "fwd", [2, 6, 3, 3], *geometry)
    )
    assert set(results.values()) == {"SUCCESS"}


def test_function_transforms_and_tracing():
    ours, theirs = pair(nn.Conv2d(2, 3, 3))
    x = torch.randn(4, 1, 2, 5, 5)
    assert_close(*[torch.func.jvp(torch.vmap(layer), (x,), (x,)) for layer in (ours, theirs)])
    exported = torch.export.export(ours, (x[0],))
    assert "kernmill.conv" in str(exported)
    assert_close([exported.module()(x[1])], [theirs(x[1])])


def test_state_is_kept_and_weights_are_never_stale():
    ours, theirs = pair(small_model())
    assert list(ours.state_dict()) == list(theirs.state_dict())
    x = torch.randn(2, 3, 8, 8)
    kernmill.torch.prepare(ours, x)
    assert ours.training and ours[1].num_batches_tracked == 0
    ours(x)
    for model in ours, theirs:
        model[0].weight.data.add_(1)
    assert_close([pickle.loads(pickle.dumps(ours))(x), ours(x)], [theirs(x)] * 2)


def test_a_parametrized_layer_converts_and_its_original_does_not():
    ours, theirs = pair(nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 3, 3)))
    x = torch.randn(2, 2, 8)
    assert ["_Convolution" in str(layer(x).grad_fn) for layer in (ours, theirs)] == [True, False]
    assert_close(step(ours, x, "all"), step(theirs, x, "all"))
    nn.utils.parametrize.remove_parametrizations(ours, "weight")
    assert type(ours) is kernmill.torch.Conv1d


def test_tools_that_know_only_pytorchs_layers():
    ours, theirs = pair(small_model())
    x = torch.randn(2, 3, 8, 8)
    assert_close([torch.fx.symbolic_trace(ours)(x), ours(x)], [theirs(x)] * 2)
    assert b"kernmill" not in pickle.dumps(kernmill.torch.restore(ours))
    assert torch.equal(ours(x), theirs(x))


def test_other_layers_are_left_and_listed():
    class Custom(nn.Conv2d):
        pass

    model = nn.Sequential(Custom(1, 1, 1), nn.Conv2d(1, 1, 1).double(), nn.Conv2d(1, 1, 1))
    with pytest.warns(UserWarning, match="left 2 layers"):
        kernmill.torch.convert(model)
    reasons = kernmill.torch.skipped(model)
    assert list(reasons) == ["0", "1"] and "subclass" in reasons["0"] and "float64" in reasons["1"]
    assert model[2].double()(torch.ones(1, 1, 2, 2).double()).dtype == torch.float64


@pytest.mark.parametrize("device", DEVICES)
def test_functions_take_and_give_tensors(device):
    a = torch.randn(9, 40, device=device).half()
    assert_close([kernmill.gemm(a, a.T), kernmill.reduce(a, 1)], [a @ a.T, a.sum(1)], 1e-3)


def test_tensors_beside_numpy_arrays_that_need_copies():
    a, b, out = torch.randn(3, 4), torch.randn(4, 10, requires_grad=True), torch.empty(3, 5)
    expected = a @ b[:, ::2]
    reversed_b = b.detach()[:, ::2].flip(0).numpy()[::-1]
    kernmill.gemm(a, reversed_b, out=out.numpy()[::-1])
    results = out.flip(0), torch.from_numpy(kernmill.gemm(a.numpy(), b[:, ::2]))
    assert_close(results, [expected] * 2)


def test_autograd_notices_a_result_written_over_what_it_saved():
    a, plan = torch.ones(2, 2), kernmill.Plan("gemm/NN/FP32", "m=2 n=2 k=2")
    for write in lambda d: kernmill.gemm(a, a, out=d), lambda d: plan.run(a, a, d):
        saved = torch.ones(2, 2)
        loss = (torch.ones(2, 2, requires_grad=True) * saved).sum()
        write(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@pytest.mark.parametrize("device", DEVICES)
def test_functions_take_any_dlpack_tensor(device):
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__ = tensor.__dlpack__

    a, out = torch.randn(9, 40, device=device), torch.empty(9, 9, device=device)
    kernmill.gemm(Foreign(a), Foreign(a.T), out=Foreign(out))
    assert_close([out, kernmill.gemm(a, Foreign(a.T))], [a.double().mm(a.double().T).float()] * 2)
    with pytest.raises(ValueError, match="only PyTorch can make a bfloat16 array"):
        kernmill.reduce(Foreign(a.bfloat16()))


@pytest.mark.parametrize("device", DEVICES)
def test_a_prepared_model_needs_no_other_kernels(device, monkeypatch):
    ours, _ = pair(small_model().to(memory_format=torch.channels_last), device)
    x = torch.randn(3, 3, 8, 8, device=device)
    prepared, prepare = [], kernmill.Plan.prepare
    monkeypatch.setattr(kernmill.Plan, "prepare", lambda p: prepared.append(repr(p)) or prepare(p))
    kernmill.torch.prepare(ours, x)
    ahead = len(prepared)
    step(ours, x)
    assert set(prepared[ahead:]) == set(prepared[:ahead])


def test_preparing_leaves_other_threads_alone():
    (ours, theirs), results = pair(nn.Conv2d(2, 3, 3)), []
    x, prepared = torch.randn(1, 2, 5, 5), copy.deepcopy(ours)
    with ThreadPoolExecutor(1) as pool:
        prepared.register_forward_hook(lambda *_: results.append(pool.submit(ours, x).result()))
        kernmill.torch.prepare(prepared, x)
    assert_close(results, [theirs(x)])


@gpu
def test_graphs_capture_on_the_current_stream():
    ours, theirs = pair(small_model(), "cuda")
    x = torch.zeros(2, 3, 8, 8, device="cuda")
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step(ours, x)
    with torch.cuda.graph(graph, stream=stream):
        results = step(ours, x)
    x.normal_()
    graph.replay()
    assert_close(results, step(theirs, x), 1e-4)


def train_in_group(rank, store):
    torch.distributed.init_process_group("gloo", f"file://{store}", world_size=2, rank=rank)
    torch.manual_seed(1)
    ours, theirs = pair(nn.Sequential(nn.Conv2d(3, 4, 3), nn.ConvTranspose2d(4, 2, 3)))
    x = torch.randn(2, 1, 3, 6, 6)
    shared = nn.parallel.DistributedDataParallel(ours)
    shared(x[rank]).square().mean().backward()
    theirs(x.flatten(0, 1)).square().mean().backward()
    assert_close(*[[p.grad for p in model.parameters()] for model in (ours, theirs)])
    torch.distributed.destroy_process_group()


def test_distributed_data_parallel(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_in_group, (tmp_path / "store",), nprocs=2)
