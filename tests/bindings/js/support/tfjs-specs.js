import './tfjs-environment.js';

import '@tensorflow/tfjs-core/dist/ops/batch_to_space_nd_test';
import '@tensorflow/tfjs-core/dist/ops/concat_test';
import '@tensorflow/tfjs-core/dist/ops/depth_to_space_test';
import '@tensorflow/tfjs-core/dist/ops/mirror_pad_test';
import '@tensorflow/tfjs-core/dist/ops/pad_test';
import '@tensorflow/tfjs-core/dist/ops/space_to_batch_nd_test';
import '@tensorflow/tfjs-core/dist/ops/sparse/sparse_reshape_test';
import '@tensorflow/tfjs-core/dist/ops/stack_test';
import '@tensorflow/tfjs-core/dist/ops/tile_test';
import '@tensorflow/tfjs-core/dist/ops/transpose_test';
