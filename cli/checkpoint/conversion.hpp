// A whole conversion, planned: the old tensors, and the new ones that the lines make of them.
#pragma once

#include <optional>

#include "checkpoint/new_checkpoint.hpp"
#include "checkpoint/rewrite.hpp"

namespace restride::cli {

class ModelConversion {
 public:
  // Checks every line against every tensor. `needs_config` says that
  // config.json is to be written, and so is read even if no weight is quantised.
  ModelConversion(OldCheckpoint& old, const std::vector<Transform>& lines, bool needs_config);

  const Model& model() const { return model_; }
  const Dropped& dropped() const { return dropped_; }
  // Roughly the memory that it takes.
  int64_t footprint() const;
  int64_t added_elements() const { return after_.elements - before_.elements; }

  // Gives a model's new folder the other files of the old one. Returns those that it does not get.
  std::vector<fs::path> add_other_files(NewCheckpoint& fresh);

 private:
  struct Census {
    Census() = default;
    explicit Census(const Model& model);

    int64_t elements = 0;
    bool has_quantized = false;
    std::optional<DType> usual_float;
    std::vector<std::string> plain_modules;  // In order, if any weight is quantised.
  };

  void add_old_tensors(const std::vector<Transform>& lines, bool needs_config);
  io::ModelChanges changes() const;

  OldCheckpoint& old_;
  io::InputFile* config_ = nullptr;
  std::optional<Quantization> quantization_;
  Contents contents_;
  Model model_;
  Dropped dropped_;
  Census before_;
  Census after_;
};

}  // namespace restride::cli
