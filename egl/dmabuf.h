#pragma once
#include "binding.h"

// Makes an EGLImage of one plane of a dma-buf.
eg_result eg_image_import(eg_handle display, int32_t drm_format, int32_t width, int32_t height, int32_t fd,
                          int32_t offset, int32_t pitch);
