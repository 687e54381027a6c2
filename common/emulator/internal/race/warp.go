package race

import (
	"math/bits"
	"slices"
	"sync"
)

// Grid numbers the warps of a launch, cluster by cluster.
type Grid struct {
	WarpsPerCluster int
	exported        sync.Map // cluster → *Cluster, for those whose operations touched global memory
}

// Cluster holds the asynchronous operations of one cluster.
type Cluster struct {
	grid       *Grid
	index      uint32
	operations []*Operation
	exported   bool
	returned   map[lateLoad]uint32 // when each did
}

// NewCluster starts the cluster with the given index.
func (g *Grid) NewCluster(index int) *Cluster { return &Cluster{grid: g, index: uint32(index)} }

// Warp holds the clocks of a warp's threads.
type Warp struct {
	cluster *Cluster
	index   uint32 // in the cluster
	serial  uint32 // in the grid
	time    uint32 // of the accesses being made now
	synced  uint32 // all lanes know each other's accesses up to this time
	met     uint32 // and each other's reads up to this time

	loads     []uint32 // the times of those that are outstanding
	lateLoads int      // how many of them a release has followed

	known Clock         // by every lane
	lanes *[Lanes]Clock // by each lane, when they differ
	spare *[Lanes]Clock // the memory for lanes
}

// Start makes w a new warp of a cluster.
func (w *Warp) Start(cluster *Cluster, index int) {
	*w = Warp{cluster: cluster, index: uint32(index), serial: cluster.index*uint32(cluster.grid.WarpsPerCluster) + uint32(index), time: 1, spare: w.spare}
}

// Time is the time of the accesses that the warp makes now.
func (w *Warp) Time() uint32 { return w.time }

// Known is what one lane knows.
func (w *Warp) Known(lane int) Clock {
	if w.lanes == nil {
		return w.known
	}
	return w.lanes[lane]
}

func (w *Warp) knownToAny(lanes uint32) Clock {
	if w.lanes == nil {
		return w.known
	}
	var clock, last Clock
	for ; lanes != 0; lanes &= lanes - 1 {
		if next := w.lanes[bits.TrailingZeros32(lanes)]; !next.same(last) {
			clock, last = clock.Join(next), next
		}
	}
	return clock
}

// Release returns into, joined with all that the lanes have done and know.
func (w *Warp) Release(into Clock, lanes uint32) Clock {
	w.releaseLoads()
	known := w.knownToAny(lanes)
	local := make(marks, w.cluster.grid.WarpsPerCluster)
	copy(local, into.local)
	if !into.local.same(known.local) {
		for i, m := range known.local {
			local[i] = local[i].join(m)
		}
	}
	local[w.index] = local[w.index].join(mark{all: w.synced}).raise(lanes, w.time)
	w.time++
	return Clock{local, into.fenced.join(known.fenced), into.remote.join(known.remote)}
}

// Acquire lets lanes know what a clock knows.
func (w *Warp) Acquire(clock Clock, lanes uint32) {
	if w.lanes == nil {
		joined := w.known.Join(clock)
		if lanes == AllLanes || joined.same(w.known) {
			w.known = joined
			return
		}
		if w.spare == nil {
			w.spare = new([Lanes]Clock)
		}
		w.lanes = w.spare
		for lane := range w.lanes {
			w.lanes[lane] = w.known
		}
	}
	before, after := Clock{}, clock
	for ; lanes != 0; lanes &= lanes - 1 {
		own := &w.lanes[bits.TrailingZeros32(lanes)]
		if !own.same(before) {
			before, after = *own, own.Join(clock)
		}
		*own = after
	}
}

// Sync orders what some lanes have done before what any of them does next.
func (w *Warp) Sync(lanes uint32) {
	if lanes != AllLanes {
		w.Acquire(w.Release(Clock{}, lanes), lanes)
		return
	}
	w.known, w.lanes = w.knownToAny(AllLanes), nil
	w.synced = w.time
	w.time++
}

// Meet records an exchange of registers. The lanes' reads have returned, though their writes may not
// have landed, and what one has acquired now holds for all: cooperative groups rely on that.
func (w *Warp) Meet(lanes uint32) {
	if lanes != AllLanes {
		w.Acquire(w.knownToAny(lanes), lanes)
		return
	}
	w.known, w.lanes = w.knownToAny(AllLanes), nil
	w.met = w.time
	w.time++
}

// Barrier is Release and Acquire by every lane of all the warps, in time linear in their number.
func Barrier(warps []*Warp) {
	var clock, last Clock
	for _, w := range warps {
		if next := w.knownToAny(AllLanes); !next.same(last) {
			clock, last = clock.Join(next), next
		}
	}
	local := make(marks, warps[0].cluster.grid.WarpsPerCluster)
	copy(local, clock.local)
	clock.local = local
	for _, w := range warps {
		local[w.index] = mark{all: w.time}
		w.known, w.lanes, w.synced = clock, nil, w.time
		w.time++
	}
}

// ProxyFence makes the writes that the lanes know of visible to asynchronous operations.
func (w *Warp) ProxyFence(lanes uint32) {
	w.Acquire(Clock{fenced: w.Release(Clock{}, lanes).local}, lanes)
}

// Operation is work that goes on after its instruction: a copy or a matrix product. It is over
// only for a thread that has waited for it, or has heard from one that has.
type Operation struct {
	number uint32
	// perLane is set if each lane has a part of its own, which only its own wait completes.
	perLane   bool
	observers []observer
	links     []link
}

type observer struct{ warp, lanes, time uint32 }

// link says that some lanes' parts are over when another operation is.
type link struct {
	lanes uint32
	to    *Operation
}

// NewOperation starts an operation.
func (c *Cluster) NewOperation(perLane bool) *Operation { return &Operation{perLane: perLane} }

// register numbers an operation when it first touches memory, so that stamps can name it.
func (c *Cluster) register(op *Operation, global bool) uint32 {
	if op.number == 0 {
		c.operations = append(c.operations, op)
		op.number = uint32(len(c.operations))
	}
	if global && !c.exported {
		c.exported = true
		c.grid.exported.Store(c.index, c)
	}
	return op.number
}

// Observe records that lanes have waited for an operation.
func (w *Warp) Observe(op *Operation, lanes uint32) {
	for _, earlier := range op.observers {
		if earlier.warp == w.index {
			lanes &^= earlier.lanes
		}
	}
	if lanes != 0 {
		op.observers = append(op.observers, observer{w.index, lanes, w.time})
	}
}

// EndsWith says that the lanes' parts of op are over when another operation is.
func (op *Operation) EndsWith(other *Operation, lanes uint32) {
	op.links = append(op.links, link{lanes, other})
}

// Observed reports whether any thread has waited for the operation.
func (op *Operation) Observed() bool {
	return len(op.observers) > 0 || slices.ContainsFunc(op.links, func(l link) bool { return l.to.Observed() })
}

// knowsAny reports whether a lane knows of what any of some lanes of a warp of some cluster did at a time.
func (w *Warp) knowsAny(lane, cluster, warp, theirLanes, time uint32) bool {
	known := &w.known
	if w.lanes != nil {
		known = &w.lanes[lane%Lanes]
	}
	if cluster != w.cluster.index {
		return known.remote.get(cluster).coversAny(warp, theirLanes, time)
	}
	return warp == w.index && (theirLanes>>lane&1 != 0 || time <= w.synced) || known.local.coversAny(warp, theirLanes, time)
}

// KnowsOver reports whether a lane knows that an operation of its own cluster is over.
func (w *Warp) KnowsOver(lane int, op *Operation) bool {
	return w.knowsOver(uint32(lane), w.cluster.index, op, 0)
}

func (w *Warp) knowsOver(lane, cluster uint32, op *Operation, part uint32) bool {
	for _, o := range op.observers {
		lanes := o.lanes
		if op.perLane {
			lanes &= 1 << part
		}
		if lanes != 0 && w.knowsAny(lane, cluster, o.warp, lanes, o.time) {
			return true
		}
	}
	for _, l := range op.links {
		if l.lanes>>part&1 != 0 && w.knowsOver(lane, cluster, l.to, part) {
			return true
		}
	}
	return false
}

// follows reports whether what a lane does now comes after the accesses of some lanes
// of a stamp's warp. If not, it returns one of those lanes.
func (w *Warp) follows(lane uint32, s Stamp, lanes uint32) (uint32, bool) {
	cluster, warp := w.cluster.index, s.thread/Lanes-(w.serial-w.index)
	owner := w.cluster
	if size := uint32(w.cluster.grid.WarpsPerCluster); warp >= size {
		cluster, warp = s.thread/Lanes/size, s.thread/Lanes%size
		if w.Known(int(lane)).remote.get(cluster) == nil {
			return uint32(bits.TrailingZeros32(lanes)), false
		}
		if s.Async() {
			exported, _ := w.cluster.grid.exported.Load(cluster)
			owner = exported.(*Cluster)
		}
	} else if !s.Async() && w.lanes == nil && w.known.local != nil && s.time <= w.known.local[warp].all {
		return 0, true
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		their := uint32(bits.TrailingZeros32(lanes))
		if s.Async() && !w.knowsOver(lane, cluster, owner.operations[s.time-1], their) ||
			!s.Async() && !w.knowsAny(lane, cluster, warp, 1<<their, s.time) {
			return their, false
		}
	}
	return 0, true
}

// Linked reports whether EndsWith has been called.
func (op *Operation) Linked() bool { return len(op.links) > 0 }

// Awaited reports whether the lanes' parts all end with operations that some thread has waited for.
func (op *Operation) Awaited(lanes uint32) bool {
	for _, l := range op.links {
		if l.to.Observed() {
			lanes &^= l.lanes
		}
	}
	return lanes == 0
}
