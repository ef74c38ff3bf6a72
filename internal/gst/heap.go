package gst

// #include <malloc.h>
import "C"

// Each decoder and encoder starts new threads, which glibc deals out over eight heaps a core. Every
// heap then keeps what the largest user has left in it, so a process that reopens them grows for hours.

// LimitHeaps has the threads of the whole process share a few heaps. Only pipectl calls it.
func LimitHeaps() { C.mallopt(C.M_ARENA_MAX, 2) }

// trimHeaps gives the system back the pages that a closed pipeline has freed.
func trimHeaps() { C.malloc_trim(0) }
