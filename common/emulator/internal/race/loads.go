package race

import (
	"math"
	"slices"
)

// A load from shared memory returns some time after its instruction, and a release does not wait for it. Ordinary
// stores queue behind it, but the copy engine does not. Each such load has a time of its own, and they return in order.

// lateLoad names a load that was outstanding at a release.
type lateLoad struct{ warp, time uint32 }

// StartLoad gives the warp's next access a time of its own, and counts it as outstanding.
func (w *Warp) StartLoad() uint32 {
	w.time++
	w.loads = append(w.loads, w.time)
	return w.time
}

// Loading reports whether any load is outstanding.
func (w *Warp) Loading() bool { return len(w.loads) > 0 }

// Outstanding reports whether the load of a time is.
func (w *Warp) Outstanding(time uint32) bool {
	_, found := slices.BinarySearch(w.loads, time)
	return found
}

// AwaitLoads ends the loads up to a time.
func (w *Warp) AwaitLoads(time uint32) {
	for ; len(w.loads) > 0 && w.loads[0] <= time; w.loads = w.loads[1:] {
		if w.lateLoads > 0 {
			w.lateLoads--
			w.cluster.returned[lateLoad{w.index, w.loads[0]}] = w.time
		}
	}
}

// releaseLoads notes that the outstanding loads are late.
func (w *Warp) releaseLoads() {
	for ; w.lateLoads < len(w.loads); w.lateLoads++ {
		if w.cluster.returned == nil {
			w.cluster.returned = map[lateLoad]uint32{}
		}
		w.cluster.returned[lateLoad{w.index, w.loads[w.lateLoads]}] = math.MaxUint32
	}
}

// overtakes reports whether a lane's copy may come before a read in its cluster that the lane itself follows.
func (w *Warp) overtakes(lane uint32, read *node) bool {
	warp, known := read.thread/Lanes-(w.serial-w.index), w.Known(int(lane))
	if warp == w.index {
		return w.Outstanding(read.time)
	}
	returned, late := w.cluster.returned[lateLoad{warp, read.time}]
	return late && !known.local.coversAny(warp, AllLanes, returned) && !known.fenced.coversAny(warp, read.lanes, read.time)
}
