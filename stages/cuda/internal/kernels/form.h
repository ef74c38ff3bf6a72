// A Form fixes choices at compile time. Whatever it leaves as ANY is read from the Args,
// so that a specialised kernel and the generic one are the same code.
#pragma once

#include "args.h"
#include "machine.h"

enum { ANY = -1, FLAT = 0, WARPED = 1 };

template <int SOURCE, int WARP, int FILTER, int TARGET, bool PLAIN = !ON_GPU>
struct Form {
  typedef Form<SOURCE, WARP, FILTER, TARGET, true> Plain;

  static constexpr bool generic = TARGET == ANY;
  // Plain memory takes a word at any multiple of 4 in a row. All of the CPU's does.
  static constexpr bool plain = PLAIN;
  // A tile is unrolled only where its pixels are cheap: the driver compiles every
  // instruction when a run starts.
  static constexpr bool unrolled = PLAIN && FILTER == FILTER_COPY && SOURCE != LAYOUT_BAYER;
  static constexpr int source = SOURCE;
  static constexpr int fixed_warp = WARP, fixed_filter = FILTER, fixed_target = TARGET;

  static INLINE bool warped(const Args &a) { return WARP == ANY ? a.map.warp.lens != LENS_NONE : WARP == WARPED; }
  static INLINE int filter(const Args &a) { return FILTER == ANY ? a.filter : FILTER; }
  static INLINE int target(const Args &a) { return TARGET == ANY ? a.target.layout : TARGET; }
};
