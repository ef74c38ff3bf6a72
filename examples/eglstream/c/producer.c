// Draws frames with OpenGL ES into another process's EGLStream: red that grows above, and blue
// below. It knows nothing of eglpipe, and needs NVIDIA's driver.
//
//   cc -o eglstream-producer producer.c -lEGL -lGLESv2
//   ./eglstream-producer /tmp/egl.sock
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { WIDTH = 322, HEIGHT = 240, FRAMES = 60 };

#define EXTENSION(type, name) ((type)eglGetProcAddress(#name))

static void need(int ok, const char *what) {
  if (ok) return;
  fprintf(stderr, "cannot %s (EGL error %#x)\n", what, eglGetError());
  exit(1);
}

static EGLDisplay open_display(void) {
  EGLDeviceEXT devices[16];
  EGLint count = 0;
  EXTENSION(PFNEGLQUERYDEVICESEXTPROC, eglQueryDevicesEXT)(16, devices, &count);
  for (int i = 0; i < count; i++) {
    EGLDisplay display = EXTENSION(PFNEGLGETPLATFORMDISPLAYEXTPROC, eglGetPlatformDisplayEXT)(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
    if (eglInitialize(display, NULL, NULL) && strstr(eglQueryString(display, EGL_EXTENSIONS), "EGL_KHR_stream_cross_process_fd")) return display;
  }
  need(0, "find a GPU with EGLStreams");
  return EGL_NO_DISPLAY;
}

// The consumer answers a connection with one byte and the stream's descriptor.
static int receive_descriptor(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  int connection = socket(AF_UNIX, SOCK_STREAM, 0), fd;
  need(connect(connection, (struct sockaddr *)&address, sizeof address) == 0, "reach the consumer");
  char byte;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)];
  struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  need(recvmsg(connection, &message, 0) == 1 && CMSG_FIRSTHDR(&message), "receive a descriptor");
  memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
  close(connection);
  return fd;
}

static EGLConfig choose_config(EGLDisplay display) {
  const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_STREAM_BIT_KHR, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_ALPHA_SIZE, 8, EGL_NONE};
  EGLConfig configs[256];
  EGLint count = 0, bits;
  eglChooseConfig(display, wanted, configs, 256, &count);
  for (int i = 0; i < count; i++)
    if (eglGetConfigAttrib(display, configs[i], EGL_BUFFER_SIZE, &bits) && bits == 32) return configs[i];
  need(0, "find a config with 8 bits a channel");
  return NULL;
}

// The consumer's first row is GL's y = 0, so a producer draws as it would into a texture.
static void fill(int top, float red, float blue) {
  glScissor(0, top, WIDTH, HEIGHT / 2);
  glClearColor(red, 0, blue, 1);
  glClear(GL_COLOR_BUFFER_BIT);
}

int main(int argc, char **argv) {
  if (argc != 2) return fprintf(stderr, "usage: %s SOCKET\n", argv[0]), 2;
  EGLDisplay display = open_display();
  EGLConfig config = choose_config(display);
  EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});

  int fd = receive_descriptor(argv[1]);
  EGLStreamKHR stream = EXTENSION(PFNEGLCREATESTREAMFROMFILEDESCRIPTORKHRPROC, eglCreateStreamFromFileDescriptorKHR)(display, fd);
  need(stream != EGL_NO_STREAM_KHR, "open the stream");
  close(fd);
  for (EGLint state = EGL_STREAM_STATE_CREATED_KHR; state == EGL_STREAM_STATE_CREATED_KHR; usleep(1000))
    need(EXTENSION(PFNEGLQUERYSTREAMKHRPROC, eglQueryStreamKHR)(display, stream, EGL_STREAM_STATE_KHR, &state), "wait for the consumer");

  EGLSurface surface = EXTENSION(PFNEGLCREATESTREAMPRODUCERSURFACEKHRPROC, eglCreateStreamProducerSurfaceKHR)(
      display, config, stream, (EGLint[]){EGL_WIDTH, WIDTH, EGL_HEIGHT, HEIGHT, EGL_NONE});
  need(surface != EGL_NO_SURFACE && eglMakeCurrent(display, surface, surface, context), "become the producer");
  glEnable(GL_SCISSOR_TEST);
  for (int n = 0; n < FRAMES; n++) {
    fill(0, 4 * n / 255.0f, 0);
    fill(HEIGHT / 2, 0, 1);
    need(eglSwapBuffers(display, surface), "present a frame");
    usleep(1000000 / 30);
  }
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  eglDestroySurface(display, surface);
  return !eglTerminate(display);
}
