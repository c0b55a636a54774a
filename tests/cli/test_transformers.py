"""The recipes of docs/recipes.md on tiny random models, which transformers writes and loads."""

import json
import subprocess

import torch
import transformers
from files import recipe
from safetensors.torch import load_file, save_file

SIZES = {
    "vocab_size": 50,
    "hidden_size": 192,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "tie_word_embeddings": False,
    "initializer_range": 0.1,
}
TOKENS = torch.arange(3, 23)[None]


def saved(config, folder):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(folder, max_shard_size="600KB")
    return model(TOKENS).logits


def loaded(folder):
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(report.values()), report
    return model


def apply(steps, old, new, *flags):
    subprocess.run(["restride", "apply", "-", old, new, *flags], input=steps, text=True, check=True)


def tensors_in(folder):
    return {name: x for file in folder.glob("*.safetensors") for name, x in load_file(file).items()}


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_phi3_becomes_ernie(tmp_path):
    logits = saved(transformers.Phi3Config(**SIZES), tmp_path / "phi3")

    def as_ernie(steps):
        apply(steps, tmp_path / "phi3", tmp_path / "ernie")
        edit_config(tmp_path / "ernie", model_type="ernie4_5", head_dim=96)
        model = loaded(tmp_path / "ernie")
        assert isinstance(model, transformers.Ernie4_5ForCausalLM)
        return model(TOKENS).logits

    steps = recipe("qkv.txt")
    torch.testing.assert_close(as_ernie(steps), logits, atol=1e-4, rtol=1e-4)
    assert (as_ernie(steps[: steps.index("rearrange")]) - logits).abs().max() > 0.1


def test_experts_are_stacked_and_unstacked(tmp_path):
    experts = {"num_experts": 12, "num_experts_per_tok": 3, "moe_intermediate_size": 24}
    logits = saved(transformers.Qwen3MoeConfig(**SIZES, **experts), tmp_path / "moe")
    apply(recipe("stack.txt"), tmp_path / "moe", tmp_path / "stacked", "--shard-size", "1MB")
    name = "model.layers.1.mlp.experts.gate_up_proj"
    assert tensors_in(tmp_path / "stacked")[name].shape == (12, 48, 192)
    torch.testing.assert_close(loaded(tmp_path / "stacked")(TOKENS).logits, logits)
    apply(recipe("unstack.txt"), tmp_path / "stacked", tmp_path / "stacked", "--shard-size", "1GB")
    assert (tmp_path / "stacked/model.safetensors").exists()
    old, new = tensors_in(tmp_path / "moe"), tensors_in(tmp_path / "stacked")
    torch.testing.assert_close(new, old, atol=0, rtol=0)


def test_float8_becomes_what_transformers_makes_of_it(tmp_path):
    fp8 = tmp_path / "fp8"
    transformers.LlamaConfig(**SIZES | {"hidden_size": 256}, dtype="bfloat16").save_pretrained(fp8)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.from_pretrained(fp8)
    )
    tensors = model.state_dict()
    for name in [name for name in tensors if name.endswith("_proj.weight")]:
        tensors[name] = (100 * torch.randn(256, 256)).clamp(-448, 448).to(torch.float8_e4m3fn)
        tensors[f"{name}_scale_inv"] = torch.rand(2, 2) / 500
    save_file(tensors, fp8 / "model.safetensors", {"format": "pt"})
    edit_config(fp8, quantization_config={"quant_method": "fp8", "weight_block_size": [128, 128]})

    apply(recipe("bfloat16.txt"), fp8, tmp_path / "bf16", "--shard-size", "500KB")
    ours = loaded(tmp_path / "bf16")
    assert ours.dtype == torch.bfloat16
    assert not hasattr(ours.config, "quantization_config")
    theirs = transformers.AutoModelForCausalLM.from_pretrained(
        fp8, quantization_config=transformers.FineGrainedFP8Config(dequantize=True)
    )
    assert torch.equal(ours(TOKENS).logits, theirs(TOKENS).logits)
