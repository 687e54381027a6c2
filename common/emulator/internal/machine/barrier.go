package machine

import (
	"math/bits"
	"slices"

	"cudatour/common/diag"
	"cudatour/common/emulator/internal/race"
)

func init() {
	define(map[string]func(*decoder) step{"bar": (*decoder).barrier, "barrier": (*decoder).barrier})
}

const barriersPerBlock = 16

// barrier is one of a block's numbered barriers. It counts whole warps.
type barrier struct {
	expected, arrived int // expected is 0 for all that have not exited
	first             *instruction
	firstWarp         *warp
	clock             race.Clock // of the warps that did not stay
	yes, no           int        // the votes of bar.red
}

// barrierState is a warp's part in barriers.
type barrierState struct {
	arriving [barriersPerBlock]uint32 // lanes that wait for the rest of the warp to arrive
	// The lanes that have arrived at the cluster's barrier in this phase, and in the last without having waited.
	clusterArrived, clusterPassed uint32
}

// barrierUse is a decoded bar or barrier.
type barrierUse struct {
	id, count      reg
	stays, aligned bool
	reduction      string
	vote, result   reg
}

func (d *decoder) barrier() step {
	switch {
	case d.take("warp"):
		return d.syncWarp()
	case d.take("cluster"):
		return d.clusterBarrier()
	}
	d.take("cta")
	d.usesBarriers = true
	mode := d.require("sync", "arrive", "red")
	u := &barrierUse{stays: mode != "arrive", aligned: d.take("aligned") || d.source.Opcode == "bar"}
	d.in.releases = !u.stays
	if mode == "red" {
		d.arity(3, 4)
		d.require("u32", "pred")
		u.reduction = d.require("popc", "and", "or")
		u.vote, u.result = d.input(d.operands[len(d.operands)-1], "pred"), d.result(d.operands[0], 1)
		d.operands = d.operands[1 : len(d.operands)-1]
	}
	d.arity(1, 2)
	if u.id = d.input(d.operands[0], "u32"); len(d.operands) == 2 {
		u.count = d.input(d.operands[1], "u32")
	}
	return u.run
}

func (u *barrierUse) run(w *warp, lanes uint32) {
	if u.aligned && !w.converge(lanes) {
		return
	}
	w.steps += memorySteps
	lane := firstLane(lanes)
	id, threads := int(w.file[u.id][lane]), int(w.file[u.count][lane])
	if id >= barriersPerBlock || threads%warpSize != 0 {
		w.fail(diag.BarrierDivergence, "%s uses barrier %d for %d threads: there are %d barriers, and they count whole warps", w.who(lane), id, threads, barriersPerBlock)
	}
	b := &w.block.barriers[id]
	if b.first == nil {
		b.first, b.firstWarp, b.expected = w.in, w, threads/warpSize
	}
	u.checkAgreement(w, b, id, threads/warpSize)
	if u.reduction != "" {
		w.needDefined(u.vote, lanes, "is counted by a barrier")
		b.yes += bits.OnesCount32(lanes & w.file[u.vote][0])
		b.no += bits.OnesCount32(lanes &^ w.file[u.vote][0])
	}
	if u.stays {
		w.park(waiter{lanes: lanes, reason: forBarrier, barrier: id, use: u})
	} else if w.grid.Checked {
		b.clock = w.clocks.Release(b.clock, w.whole(lanes))
	}
	w.arriving[id] |= lanes
	w.block.settle(w, id)
}

// checkAgreement compares an arrival with the first at the same barrier.
func (u *barrierUse) checkAgreement(w *warp, b *barrier, id, warps int) {
	first, all := b.first, len(w.block.warps)
	if warps != b.expected && (max(warps, b.expected) != all || min(warps, b.expected) != 0) {
		w.fail(diag.BarrierDivergence, "%s and %s, at %s, disagree on how many threads barrier %d is for",
			w.who(firstLane(w.live)), b.firstWarp.who(0), first.place(w.in), id)
	}
	if u.aligned && id == 0 && u.count == zeroReg && b.expected == 0 && first != w.in &&
		(first.at.sourceLine != w.in.at.sourceLine || !slices.Equal(first.at.callers, w.in.at.callers)) {
		w.fail(diag.BarrierDivergence, "%s is at this __syncthreads(), and %s at the one at %s: all threads of a block must reach the same one",
			w.who(firstLane(w.live)), b.firstWarp.who(firstLane(b.firstWarp.live)), first.place(w.in))
	}
}

// releaseBarriers is called when threads of a warp exit, since barriers do not wait for those.
func (b *block) releaseBarriers(w *warp) {
	for id := range b.barriers {
		if b.barriers[id].first != nil {
			b.settle(w, id)
		}
	}
}

// settle counts a warp whose lanes have all arrived, and opens the barrier if it was the last.
func (b *block) settle(w *warp, id int) {
	bar := &b.barriers[id]
	if lanes := w.arriving[id]; lanes != 0 && lanes&w.live == w.live {
		w.arriving[id] = 0
		bar.arrived++
	}
	everyone := bar.expected == 0 || bar.expected == len(b.warps)
	if everyone && bar.arrived < b.running || !everyone && bar.arrived < bar.expected {
		return
	}
	if b.cluster.grid.Checked {
		b.order(id, everyone)
	}
	for _, w := range b.warps {
		w.wake(false, func(parked *waiter) bool {
			ready := parked.reason == forBarrier && parked.barrier == id && w.arriving[id] == 0
			if ready && parked.use.reduction != "" {
				parked.use.deliver(w, bar, parked.lanes)
			}
			return ready
		})
	}
	*bar = barrier{}
}

func (u *barrierUse) deliver(w *warp, b *barrier, lanes uint32) {
	if u.reduction == "popc" {
		w.fill(u.result, uint32(b.yes), lanes)
	} else {
		w.setPredicate(u.result, -bit(u.reduction == "and" && b.no == 0 || u.reduction == "or" && b.yes > 0), lanes)
	}
}

// order tells the race detector of a barrier that opens.
func (b *block) order(id int, everyone bool) {
	clocks := b.cluster.meeting[:0]
	for _, w := range b.warps {
		stays := w.arriving[id] == 0 && slices.ContainsFunc(w.waiters, func(parked waiter) bool { return parked.reason == forBarrier && parked.barrier == id })
		if stays || everyone && w.live == 0 {
			clocks = append(clocks, &w.clocks)
		}
	}
	if everyone {
		b.checkDetours(&b.barriers[id])
	}
	if b.cluster.meeting = clocks; len(clocks) == 0 {
		return
	}
	clocks[0].Acquire(b.barriers[id].clock, allLanes)
	race.Barrier(clocks)
	if len(clocks) == len(b.warps) && len(b.cluster.blocks) == 1 {
		b.shadow.Settle()
	}
}

// clusterBarrier is the state of barrier.cluster.
type clusterBarrier struct {
	started       bool
	clock, opened race.Clock
}

func (d *decoder) clusterBarrier() step {
	d.since(90)
	d.dropOrdering()
	aligned, arrives := d.take("aligned"), d.require("arrive", "wait") == "arrive"
	return func(w *warp, lanes uint32) {
		b := &w.cluster.barrier
		switch {
		case aligned && !w.converge(lanes):
		case arrives:
			if w.grid.Checked {
				b.clock = w.clocks.Release(b.clock, w.whole(lanes))
			}
			w.clusterArrived, b.started = w.clusterArrived|lanes, true
			w.cluster.releaseBarrier()
		case lanes&^w.clusterPassed != 0:
			w.retried = true
			w.park(waiter{lanes: lanes, reason: forCluster})
		default:
			w.clusterPassed &^= lanes
			w.clocks.Acquire(b.opened, w.whole(lanes))
		}
	}
}

// releaseBarrier opens the cluster's barrier if every thread has arrived or exited.
func (c *cluster) releaseBarrier() {
	if !c.barrier.started || slices.ContainsFunc(c.order, func(w *warp) bool { return w.live&^w.clusterArrived != 0 }) {
		return
	}
	c.barrier = clusterBarrier{opened: c.barrier.clock}
	for _, w := range c.order {
		w.clusterArrived, w.clusterPassed = 0, w.clusterArrived
		w.wake(true, func(parked *waiter) bool { return parked.reason == forCluster })
	}
}
