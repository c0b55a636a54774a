// A tiny depth-to-space in both orders.
#include <cstdio>
#include <restride/restride.hpp>

namespace rs = restride;

int main() {
  // One pixel with eight channels. Each holds its own number.
  const int channels[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  const rs::Tensor x = rs::Tensor::borrow(channels, {1, 8, 1, 1});
  std::puts("depth_to_space with block 2 turns channels 0 to 7 into two planes of 2 x 2:");

  for (const rs::Order order : {rs::Order::DCR, rs::Order::CRD}) {
    const rs::Tensor y = rs::depth_to_space(x, 2, rs::Layout::NCHW, order);
    std::puts(order == rs::Order::DCR ? "\nDCR, as in TensorFlow" : "\nCRD, as in PyTorch");
    for (int row = 0; row < 2; ++row) {
      const int* first = y.data<int>() + 2 * row;
      const int* second = first + 4;
      std::printf("  %d %d    %d %d\n", first[0], first[1], second[0], second[1]);
    }
  }
}
