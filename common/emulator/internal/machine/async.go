package machine

import (
	"cudatour/common/diag"
	"cudatour/common/emulator/internal/memory"
	"cudatour/common/emulator/internal/race"
	"cudatour/common/emulator/internal/simd"
)

// An asynchronous operation moves its data at once, but to the race detector it lasts until a thread waits for it.
// Whatever would go wrong at any time of completion, early or late, is therefore a finding on every run.

func init() {
	define(map[string]func(*decoder) step{"cp": (*decoder).asyncCopy})
}

// queue is a warp's operations of one kind that complete in committed groups.
type queue struct {
	commits [warpSize]uint32
	pending []pending
}

// pending is some lanes' part in an operation that they have not waited for.
type pending struct {
	op    *race.Operation
	in    *instruction
	lanes uint32
	group uint32
	reads bool // it is the half of a bulk store that reads shared memory
}

type asyncState struct{ copies, bulk queue }

func (q *queue) reset() { q.commits, q.pending = [warpSize]uint32{}, q.pending[:0] }

func (w *warp) startAsync() {
	w.copies.reset()
	w.bulk.reset()
}

// open returns the operation that the lanes' next commit will close.
func (q *queue) open(w *warp, lanes uint32, perLane, reads bool) *race.Operation {
	group := q.commits[firstLane(lanes)]
	for i := len(q.pending) - 1; i >= max(0, len(q.pending)-2); i-- {
		if p := &q.pending[i]; p.lanes == lanes && p.group == group && p.reads == reads && !p.op.Linked() {
			return p.op
		}
	}
	op := w.cluster.clocks.NewOperation(perLane)
	for lanes != 0 {
		group = q.commits[firstLane(lanes)]
		same := lanes & simd.Matching(&q.commits, group)
		q.pending, lanes = append(q.pending, pending{op, w.in, same, group, reads}), lanes&^same
	}
	return op
}

func (q *queue) commit(lanes uint32) {
	for lane := range each(lanes) {
		q.commits[lane]++
	}
}

// wait completes all but the lanes' newest groups.
func (q *queue) wait(w *warp, lanes uint32, newest int, readsOnly bool) {
	kept := q.pending[:0]
	for _, p := range q.pending {
		var over uint32
		for lane := range each(lanes & p.lanes & -bit(p.reads || !readsOnly)) {
			over |= bit(int(p.group) < int(q.commits[lane])-newest) << lane
		}
		w.clocks.Observe(p.op, over)
		if p.lanes &^= over; p.lanes != 0 {
			kept = append(kept, p)
		}
	}
	q.pending = kept
}

// grouping decodes commit_group, wait_group and wait_all, or returns nil.
func (d *decoder) grouping(of func(*warp) *queue) step {
	switch d.choice("commit_group", "wait_group", "wait_all") {
	case "commit_group":
		return func(w *warp, lanes uint32) { of(w).commit(lanes) }
	case "wait_group":
		d.arity(1, 1)
		newest, readsOnly := d.literal(d.operands[0]), d.take("read")
		return func(w *warp, lanes uint32) { of(w).wait(w, lanes, newest, readsOnly) }
	case "wait_all":
		return func(w *warp, lanes uint32) {
			of(w).commit(lanes)
			of(w).wait(w, lanes, 0, false)
		}
	}
	return nil
}

// smallCopy is cp.async.
type smallCopy struct {
	to, from     pointer
	size         int
	bytes, skips reg // at most one is set: how many bytes are read, or whether none is
}

func (d *decoder) asyncCopy() step {
	d.require("async")
	if d.take("bulk") {
		return d.bulkCopy()
	}
	d.since(80)
	if grouping := d.grouping(func(w *warp) *queue { return &w.copies }); grouping != nil {
		return grouping
	}
	if d.take("mbarrier") {
		return d.arriveAfterCopies()
	}
	d.dropCacheHints()
	d.arity(3, 4)
	c := &smallCopy{to: d.pointer(d.operands[0], d.stateSpace()), size: d.literal(d.operands[2])}
	if c.from = d.pointer(d.operands[1], d.stateSpace()); c.size != 4 && c.size != 8 && c.size != 16 {
		d.fail("cp.async copies 4, 8 or 16 bytes, not %d", c.size)
	}
	c.bytes = d.constant(uint64(c.size))
	if len(d.operands) == 4 {
		if symbol := d.symbol(d.operands[3]); symbol != nil && symbol.Type == "pred" {
			c.skips = d.input(d.operands[3], "pred")
		} else {
			c.bytes = d.input(d.operands[3], "u32")
		}
	}
	return c.run
}

func (c *smallCopy) run(w *warp, lanes uint32) {
	w.steps += 4 * memorySteps
	w.cluster.changes++
	w.needDefined(c.bytes, lanes, "is the size of a copy")
	reading := lanes &^ simd.Matching(&w.file[c.bytes], 0) &^ w.file[c.skips][0]
	w.countAccess(&c.from, reading, c.size, false)
	var op *race.Operation
	if w.grid.Checked {
		op = w.copies.open(w, lanes, true, false)
	}
	for lane := range each(lanes) {
		to, toOffset := w.target(&c.to, lane, c.size, c.size, "writes")
		bytes := int(min(w.file[c.bytes][lane], uint32(c.size)) & -(reading >> lane & 1))
		pieces := [2]piece{{to: toOffset, size: bytes}, {to: toOffset + uint32(bytes), size: c.size - bytes, filled: true}}
		from := to
		if bytes > 0 {
			from, pieces[0].from = w.target(&c.from, lane, bytes, c.size, "reads")
			w.readPieces(from, lane, pieces[:1], op, false)
		}
		w.writePieces(to, from, lane, pieces[:], op, &zeros)
	}
}

// piece is a run of bytes that a copy moves. A filled piece has no source, and at most 16 bytes.
type piece struct {
	from, to uint32
	size     int
	filled   bool
}

var zeros [16]byte

// readPieces checks a copy's reads for races. proxy is set if they go through the asynchronous proxy.
func (w *warp) readPieces(from *area, lane int, pieces []piece, op *race.Operation, proxy bool) {
	if !w.cluster.checksReads(from) {
		return
	}
	w.begin(from.space, race.Read, op)
	w.cluster.access.Proxy = proxy && from.space == sharedSpace
	for _, p := range pieces {
		if !p.filled {
			w.touch(from, lane, p.from, p.size, nil)
		}
	}
	w.cluster.unlock()
}

// writePieces checks a copy's writes and makes them.
func (w *warp) writePieces(to, from *area, lane int, pieces []piece, op *race.Operation, fill *[16]byte) {
	shadowed := to.shadowed()
	if shadowed {
		w.begin(to.space, race.Write, op)
		w.cluster.access.Bulk = w.in.fills
	}
	for _, p := range pieces {
		var data []byte
		if p.filled {
			data = fill[:p.size]
		} else {
			data = from.Data[p.from:][:p.size]
		}
		if shadowed {
			w.touch(to, lane, p.to, p.size, data)
		}
		w.noteWriter(to, lane, p.to, p.size)
		copy(to.Data[p.to:], data)
		if to.Define(int(p.to), p.size); !p.filled && from.State != nil {
			w.copyStates(to, from, lane, p)
		}
	}
	w.cluster.unlock()
}

// copyStates marks the uninitialised bytes of a piece.
func (w *warp) copyStates(to, from *area, lane int, p piece) {
	states := from.State[p.from:][:p.size]
	first := undefinedAt(states)
	if first < 0 {
		return
	}
	source := w.originOf(states[first], from, lane, p.from+uint32(first), new(*origin))
	w.storeUndefined(to, lane, p.to+uint32(first), source)
	for i, state := range states {
		if state != memory.Defined {
			to.State[int(p.to)+i] = to.State[int(p.to)+first]
		}
	}
}

// checkCopiesDone is called when a block exits, and with it the shared memory that a bulk copy may still use.
func (b *block) checkCopiesDone() {
	for _, w := range b.warps {
		for _, p := range w.bulk.pending {
			if p.reads {
				panic(newFinding(p.in, diag.Race, "the asynchronous copy of %s may still be reading shared memory when the block exits: "+
					"commit it, and wait with cp.async.bulk.wait_group.read", w.who(firstLane(p.lanes))))
			}
		}
	}
	var unseen *delivery
	for _, m := range b.mbarriers {
		for _, d := range []*delivery{&m.previous, &m.current} {
			if d.in != nil && !d.op.Observed() && (unseen == nil || d.order < unseen.order) {
				unseen = d
			}
		}
	}
	if unseen != nil {
		panic(newFinding(unseen.in, diag.Race, "the asynchronous copy of %s may still be writing shared memory when %s exits: nothing waits for its mbarrier",
			unseen.warp.who(unseen.lane), b.cluster.grid.blockName(b.index)))
	}
}
