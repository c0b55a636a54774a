// The prose of --help that the op table does not give. The tests run every example.
#pragma once

#include <string_view>

namespace restride::cli::help {

inline constexpr const char* kSummary =
    "Rearranges the tensors in .npy, .safetensors, .tns and .mtx files.";

inline constexpr const char* kFooter = R"(Examples:
  restride depth-to-space features.npy out.npy --block 2 --layout NCHW --order CRD
  restride rearrange frame.npy out.npy '(h p) (w q) c -> (h w) (p q c)' p=16 q=16
  restride sparse-reshape counts.tns out.tns --to 9,-1
  restride rearrange --help

Exit status: 0 done, 1 bad input or failure, 2 usage.)";

inline constexpr const char* kApply = "Run a file of steps, fused for each tensor";
inline constexpr const char* kExplain = "Print an op's plan and the kernels that would run it";
inline constexpr const char* kInfo = "List the devices and their kernels, or the tensors in a file";
inline constexpr const char* kBench = "Time ops against the fastest plain copy of as many bytes";

inline constexpr const char* kInput = "The file to read, or a model's folder";
inline constexpr const char* kOutput = "The file or the folder to write; it may be the input";
inline constexpr const char* kOutputs =
    "A .npy file for each part, or one name with a field such as {i}";
inline constexpr const char* kSteps =
    "Each line is an op's command without `restride` and the two files, and # starts a comment.\n"
    "A tensor goes through the lines that pick it, in order, under the name that it has by then.\n";
inline constexpr const char* kOpFlags = "`restride OP --help` lists an op's own flags.\n";
inline constexpr const char* kGroups =
    "With no arguments it runs the groups depth and models. The group hptt has large transposes.\n";

// A command's help shows the lines that start with its name. It needs none.
inline constexpr std::string_view kExamples[] = {
    "depth-to-space features.npy out.npy --block 2 --layout NCHW --order CRD",
    "depth-to-space features.npy out.npy --block 2 --layout NCHW --dtype uint8 --scale 255",
    "space-to-depth frame.npy out.npy --block 2 --layout HWC",
    "space-to-depth frame.npy out.npy --block 2,4 --layout HWC --order CRD",
    "pixel-shuffle features.npy out.npy --factor 2",
    "pixel-unshuffle features.npy out.npy --factor 2",
    "channel-shuffle features.npy out.npy --groups 3",
    ("reorder-channels model.safetensors out.safetensors --tensor 'up.*' --block 2,2 --axis 0 "
     "--source CRD --target DCR"),
    "pad frame.npy out.npy --margins 16,16,16,16,0,0 --mode reflect",
    "pad frame.npy out.npy --margins '(8, 8), (0, 0), (0, 0)' --value 122,116,104",
    "roll frame.npy out.npy --shift -3,-3 --axes 0,1",
    "space-to-batch features.npy out.npy --block 2,2 --paddings 0,0,1,1",
    "batch-to-space frame.npy out.npy --block 2, --crops 1,1",
    "copy model.safetensors out.safetensors --tensor '*.weight' --dtype bfloat16",
    "copy old new --floats --dtype bfloat16 --shard-size 5GB",
    "rearrange frame.npy out.npy '(h p) (w q) c -> (h w) (p q c)' p=16 q=16",
    "rearrange frame.npy out.npy 'h w c -> c h w' --flip -1 --dtype float32 --scale 1/255",
    "rearrange model.safetensors out.safetensors 'o i h w -> h w i o' --tensor '*.conv*.weight'",
    "rearrange counts.tns out.mtx 'i j k -> k (i j)'",
    "rearrange frame.npy next.npy 'b h w c -> b c h w' --output out.npy",
    "repeat frame.npy out.npy 'h w c -> (h 2) (w n) c' n=2",
    "reshape frame.npy out.npy --to -1,3",
    "flatten features.npy out.npy --start 2",
    "concatenate frame.npy next.npy --output out.npy --axis 1",
    "stack frame.npy next.npy --output out.npy --dtype float32 --scale 1/255",
    "stack moe out --from '{p...}.experts.{e}.down_proj.weight' --into '{p...}.experts.down'",
    "expand-dims frame.npy out.npy --axes 0",
    "expand-dims frame.npy out.npy --axes 0,-1",
    "squeeze features.npy out.npy --axes 0",
    "permute frame.npy out.npy --axes 2,0,1",
    "flip frame.npy out.npy --axes -1",
    "slice frame.npy out.npy --axis 1 --start 8 --stop -8",
    "broadcast-to features.npy out.npy --to 4,12,4,6",
    "windows frame.npy out.npy --size 16 --step 8 --axes 0,1",
    "split frame.npy top.npy rest.npy --sizes 8,-1",
    "split llm out --from '{p...}.qkv.weight' --into '{p...}.q' '{p...}.kv' --sizes 8,-1",
    "unstack frame.npy 'plane-{i}.npy' --axis -1",
    "take frame.npy out.npy --indices 2,1,0 --axis -1",
    "take features.npy out.npy --indices indices.npy --axis 1",
    "quantize features.npy out.npy --scale 0.02 --zero-point -3 --dtype int8",
    "dequantize frame.npy out.npy --scale 1/255 --zero-point 128 --dtype float32",
    "dequantize fp8 out --dtype bfloat16",
    "rename llm out --from 'model.layers.{n}.{rest...}' --into 'blocks.{n}.{rest...}'",
    "drop llm out --tensor '*.inv_freq' --optional",
    "sparse-reshape counts.tns out.tns --to 9,-1",
    "sparse-reshape - - --shape 2,3,6 --to 9,-1 < counts.tns",
    "sparse-reshape indices.npy out.npy --shape 2,3,6 --to 9,-1",
    "sparse-rearrange indices.npy out.npy 'i j k -> k (i j)' --shape 2,3,6",
    "apply steps.txt old new",
    "apply steps.txt model.safetensors --dry-run",
    "explain 'b (c p q) h w -> b c (h p) (w q)' p=2 q=2 --shape 1,12,540,960 --dtype float16",
    "explain space-to-depth --block 2 --layout NHWC --shape 1,1080,1920,3 --dtype uint8",
    "explain concatenate --axis 1 --shape 480,640 --shape 480,32",
    "explain sparse-reshape --to 9,-1 --shape 2,3,6 --entries 1000",
    "info",
    "info model.safetensors",
    "bench espcn-x3 flux-pack --threads 1 --json",
    "bench 'h w c -> c h w' --shape 480,640,3 --dtype uint8",
    "bench depth-to-space --block 2 --layout NCHW --shape 1,12,270,480 --dtype float16",
    "bench stack --axis -1 --shape 480,640 --inputs 3 --dtype uint8",
};

}  // namespace restride::cli::help
