/* Turns the float output of an upscaling model into an 8-bit picture, in one pass.
 *
 *   cc upscale.c $(pkg-config --cflags --libs restride-c) -o upscale
 */
#include <restride/restride.h>
#include <stdio.h>
#include <stdlib.h>

static void check(restride_status status) {
  if (status == RESTRIDE_OK) return;
  fprintf(stderr, "%s\n", restride_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  /* Four channels of 1 x 2 pixels, which become one channel of 2 x 4. */
  float model_output[] = {0.0F, 0.2F, 0.4F, 0.6F, 0.8F, 1.0F, 1.2F, -0.2F};
  int64_t shape[] = {4, 1, 2};
  const DLTensor x = {.data = model_output,
                      .device = {kDLCPU, 0},
                      .ndim = 3,
                      .dtype = {kDLFloat, 32, 1},
                      .shape = shape};

  const float scale = 255;
  const restride_convert to_bytes = {.dtype = {kDLUInt, 8, 1}, .scale = &scale, .scale_count = 1};
  const restride_options options = {.convert = &to_bytes};

  /* The plan knows the output's shape before any memory exists for it. */
  restride_plan* plan = NULL;
  restride_view picture;
  check(restride_plan_pixel_shuffle(&x, 2, NULL, &options, &plan));
  check(restride_plan_output(plan, &picture));
  const int64_t height = picture.shape[1];
  const int64_t width = picture.shape[2];
  uint8_t* pixels = malloc((size_t)(height * width));
  if (pixels == NULL) return EXIT_FAILURE;
  picture.tensor.data = pixels;

  /* A video would repeat this for every frame. */
  check(restride_plan_run(plan, &x, &picture.tensor, NULL));

  for (int64_t i = 0; i < height * width; ++i) {
    printf("%d%c", pixels[i], (i + 1) % width == 0 ? '\n' : ' ');
  }
  free(pixels);
  restride_plan_destroy(plan);
  return EXIT_SUCCESS;
}
