#define _GNU_SOURCE
#include "xserver.h"

#include <X11/Xlibint.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

// go-gl/glfw links GLFW in, but keeps its header to itself.
typedef void (*glfw_handler)(int code, const char *text);
extern glfw_handler glfwSetErrorCallback(glfw_handler handler);
enum { GLFW_PLATFORM_ERROR = 0x10008 };

typedef void (*exit_handler)(Display *display, void *data);

static Display *watched;
static atomic_bool lost;
static atomic_int refusal; // an X error code

static pthread_mutex_t complaint_lock = PTHREAD_MUTEX_INITIALIZER;
static char complaint[256];

// Handlers belong to the whole process, so what is not ours goes to the earlier ones.
static glfw_handler earlier_glfw;
static XErrorHandler earlier_error;
static XIOErrorHandler earlier_io;

// go-gl/glfw would print a platform error, and tell the caller nothing.
static void on_glfw_error(int code, const char *text) {
  if (code != GLFW_PLATFORM_ERROR) {
    earlier_glfw(code, text);
    return;
  }
  pthread_mutex_lock(&complaint_lock);
  if (!complaint[0]) snprintf(complaint, sizeof complaint, "%s", text);
  pthread_mutex_unlock(&complaint_lock);
}

static int on_error(Display *display, XErrorEvent *event) {
  if (display != watched) return earlier_error(display, event);
  // Any window may go at any time, and xs_has_window finds out whether it was ours.
  if (event->error_code != BadWindow && event->error_code != BadDrawable) {
    int none = Success;
    atomic_compare_exchange_strong(&refusal, &none, event->error_code);
  }
  return 0;
}

static int on_io_error(Display *display) {
  if (display != watched) return earlier_io(display);
  lost = true;
  return 0;
}

// Xlib expects an exit, and so has locked every other thread out of the display. If GL last
// had the socket, it also has no room for requests, and crashes on most. Those that close the
// display fit in its least buffer, and are never sent.
static void in_place_of_exit(Display *display, void *data) {
  (void)data;
  if (display->bufmax == display->buffer) display->bufmax += BUFSIZE;
  XUnlockDisplay(display);
}

// This stands in front of libxcb's, which answers 0 on a broken connection. Mesa's software
// renderer would then cut its picture into pieces of that size for ever, and no look before a
// swap can rule out a break during it. Nothing is sent on such a connection, so any size fits.
uint32_t xcb_get_maximum_request_length(void *connection) {
  static uint32_t (*_Atomic libxcb)(void *);
  if (!libxcb) libxcb = dlsym(RTLD_NEXT, "xcb_get_maximum_request_length");
  uint32_t words = libxcb(connection);
  return words ? words : INT32_MAX;
}

void xs_hush(void) {
  complaint[0] = 0;
  earlier_glfw = glfwSetErrorCallback(on_glfw_error);
}

void xs_watch(void *display) {
  watched = display;
  lost = false;
  refusal = Success;
  earlier_error = XSetErrorHandler(on_error);
  // Before libX11 1.7 nothing prevents the exit, and Xlib's own handler at least explains it.
  void (*set_exit)(Display *, exit_handler, void *) = dlsym(RTLD_DEFAULT, "XSetIOErrorExitHandler");
  if (set_exit) {
    set_exit(watched, in_place_of_exit, NULL);
    earlier_io = XSetIOErrorHandler(on_io_error);
  }
}

void xs_restore(void) {
  glfwSetErrorCallback(earlier_glfw);
  if (earlier_error) XSetErrorHandler(earlier_error);
  if (earlier_io) XSetIOErrorHandler(earlier_io);
  earlier_error = NULL;
  earlier_io = NULL;
  watched = NULL;
}

bool xs_lost(void) { return lost; }

bool xs_has_window(unsigned long window) {
  Window root;
  int x, y;
  unsigned width, height, border, depth;
  return !lost && XGetGeometry(watched, window, &root, &x, &y, &width, &height, &border, &depth);
}

bool xs_take_refusal(char *text, int size) {
  int code = atomic_exchange(&refusal, Success);
  if (code != Success) XGetErrorText(watched, code, text, size);
  return code != Success;
}

bool xs_take_complaint(char *text, int size) {
  pthread_mutex_lock(&complaint_lock);
  bool any = snprintf(text, size, "%s", complaint) > 0;
  complaint[0] = 0;
  pthread_mutex_unlock(&complaint_lock);
  return any;
}
