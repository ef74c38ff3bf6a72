// Keeps failures of the X server from ending the process, and GLFW's from being logged.
// Only the desktop's thread calls these, but for xs_take_complaint. The handlers also run
// on the threads that draw.

#include <stdbool.h>

// xs_hush goes before glfwInit and xs_watch after it. xs_restore undoes both, after
// glfwTerminate.
void xs_hush(void);
void xs_watch(void *display);
void xs_restore(void);

bool xs_lost(void);
bool xs_has_window(unsigned long window);

// These take the first failure since the last call, and return false if there is none.
bool xs_take_refusal(char *text, int size);
bool xs_take_complaint(char *text, int size);
