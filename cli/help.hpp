// The prose of --help. The tests run every example.
#pragma once

namespace restride::cli::help {

struct Page {
  const char* summary;
  const char* examples;
};

inline constexpr const char* kSummary =
    "Rearranges the tensors in .npy, .safetensors and .tns files.";

inline constexpr const char* kExamples = R"(Examples:
  restride depth-to-space features.npy out.npy --block 2 --layout NCHW --order CRD
  restride rearrange frame.npy out.npy '(h p) (w q) c -> (h w) (p q c)' p=16 q=16
  restride sparse-reshape counts.tns out.tns --to 9,-1
  restride rearrange --help

Exit status: 0 done, 1 bad input or failure, 2 usage.)";

inline constexpr Page kDepthToSpace = {"Move channels into blocks of space", R"(Examples:
  restride depth-to-space features.npy out.npy --block 2 --layout NCHW --order CRD
  restride depth-to-space features.npy out.npy --block 2 --layout NCHW --dtype uint8 --scale 255)"};

inline constexpr Page kSpaceToDepth = {"Move blocks of space into channels", R"(Examples:
  restride space-to-depth frame.npy out.npy --block 2 --layout HWC
  restride space-to-depth frame.npy out.npy --block 2,4 --layout HWC --order CRD)"};

inline constexpr Page kRearrange = {"Split, permute and merge axes by an einops pattern",
                                    R"(Examples:
  restride rearrange frame.npy out.npy '(h p) (w q) c -> (h w) (p q c)' p=16 q=16
  restride rearrange frame.npy out.npy 'h w c -> c h w' --flip -1 --dtype float32 --scale 1/255
  restride rearrange model.safetensors out.safetensors 'o i h w -> h w i o' --tensor '*.conv*.weight'
  restride rearrange counts.tns out.tns 'i j k -> k (i j)')"};

inline constexpr Page kExpandDims = {"Insert axes of size 1", R"(Examples:
  restride expand-dims frame.npy out.npy --axis 0
  restride expand-dims frame.npy out.npy --axis 0,-1)"};

inline constexpr Page kSparseReshape = {"Reshape a sparse tensor, and print its new shape",
                                        R"(Examples:
  restride sparse-reshape counts.tns out.tns --to 9,-1
  restride sparse-reshape - - --shape 2,3,6 --to 9,-1 < counts.tns
  restride sparse-reshape indices.npy out.npy --shape 2,3,6 --to 9,-1)"};

inline constexpr Page kExplain = {"Print an op's plan and the kernel that would run it",
                                  R"(Examples:
  restride explain 'b (c p q) h w -> b c (h p) (w q)' p=2 q=2 --shape 1,12,540,960 --dtype float16
  restride explain space-to-depth --block 2 --layout NHWC --shape 1,1080,1920,3 --dtype uint8)"};

inline constexpr Page kInfo = {"List the devices and their kernels, or the tensors in a file",
                               R"(Examples:
  restride info
  restride info model.safetensors)"};

inline constexpr Page kBench = {
    "Time ops against the fastest plain copy of as many bytes",
    R"(With no arguments it runs the groups depth and models. The group hptt has large transposes.

Examples:
  restride bench espcn-x3 flux-pack --threads 1 --json
  restride bench 'h w c -> c h w' --shape 480,640,3 --dtype uint8
  restride bench depth-to-space --block 2 --layout NCHW --shape 1,12,270,480 --dtype float16)"};

}  // namespace restride::cli::help
