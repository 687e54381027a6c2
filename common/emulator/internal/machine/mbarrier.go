package machine

import (
	"fmt"

	"cudatour/common/diag"
	"cudatour/common/emulator/internal/race"
)

func init() {
	define(map[string]func(*decoder) step{"mbarrier": (*decoder).mbarrier})
}

// mbarrier is the state of an mbarrier object. Its eight bytes of shared memory hold only mbarrierTag.
type mbarrier struct {
	area              *area
	offset            uint32
	expected, pending int
	bytes             int // that the phase still expects; negative if they came before they were announced
	phase             uint32
	clock, released   race.Clock // of all arrivals, and of those in finished phases
	current, previous delivery
}

// delivery is the asynchronous operations that complete one phase, and the last copy among them, if any.
type delivery struct {
	op    *race.Operation
	in    *instruction
	warp  *warp
	lane  int
	order int64
}

const (
	mbarrierTag   = 0x7265697272_61626d
	mbarrierBytes = 8
	maxArrivals   = 1<<20 - 1
)

func (m *mbarrier) name() string {
	return m.area.element(int64(m.offset), &instruction{elementBytes: mbarrierBytes * int(bit(len(m.area.Data) <= 256))})
}

func (m *mbarrier) describe() string {
	text := fmt.Sprintf("the mbarrier at %s, whose phase %d has %d of its %d arrivals", m.name(), m.phase, m.expected-m.pending, m.expected)
	switch {
	case m.bytes > 0:
		text += fmt.Sprintf(" and lacks %d bytes", m.bytes)
	case m.bytes < 0:
		text += fmt.Sprintf(" and %d bytes more than it was told to expect", -m.bytes)
	}
	return text
}

// mbarrierAt finds the mbarrier that one lane uses.
func (w *warp) mbarrierAt(s space, lane int, address uint64) *mbarrier {
	a, offset := w.sharedWord(s, lane, address)
	m := a.block.mbarriers[uint32(a.Base)+offset]
	if m == nil || le.Uint64(a.Data[offset:]) != mbarrierTag {
		w.fail(diag.UninitializedRead, "%s uses the mbarrier at %s, which is not initialised yet, or has been overwritten",
			w.who(lane), (&mbarrier{area: a, offset: offset}).name())
	}
	if a.shadowed() {
		w.begin(a.space, race.Probe, nil)
		w.touch(a, lane, offset, mbarrierBytes, nil)
	}
	return m
}

func (w *warp) sharedWord(s space, lane int, address uint64) (*area, uint32) {
	a, offset := w.resolve(s, lane, address, mbarrierBytes, mbarrierBytes, "uses an mbarrier of")
	if a.block == nil {
		w.fail(diag.OutOfBounds, "%s uses an mbarrier at %s, which is not in shared memory", w.who(lane), a.element(int64(offset), w.in))
	}
	return a, offset
}

// eachMbarrier calls use for each mbarrier that the lanes point at, with the lanes that do.
func (w *warp) eachMbarrier(p *pointer, lanes uint32, use func(m *mbarrier, lanes uint32)) {
	w.needAddress(p, lanes)
	w.steps += memorySteps
	for lanes != 0 {
		lane, group := firstLane(lanes), w.sameAs(p.base, lanes)
		m := w.mbarrierAt(p.space, lane, w.address(p, lane))
		w.reach(m.area, group)
		use(m, group)
		lanes &^= group
	}
}

// update counts arrivals and bytes, and starts the next phase if none is missing.
func (m *mbarrier) update(w *warp, lane, arrivals, bytes int) {
	w.cluster.changes++
	if arrivals > m.pending {
		w.fail(diag.BarrierDivergence, "%s is one arrival too many at %s", w.who(lane), m.describe())
	}
	m.pending, m.bytes = m.pending-arrivals, m.bytes+bytes
	if m.pending != 0 || m.bytes != 0 {
		return
	}
	if w.grid.Checked && !m.previous.op.Observed() {
		m.previous.op.EndsWith(m.current.op, allLanes)
	}
	m.phase, m.pending, m.released = m.phase+1, m.expected, m.clock
	m.previous, m.current = m.current, delivery{op: w.cluster.clocks.NewOperation(false)}
}

// deliver counts the bytes of a copy that has used the current phase's operation.
func (m *mbarrier) deliver(w *warp, lane, bytes int) {
	m.current = delivery{m.current.op, w.in, w, lane, w.cluster.changes}
	m.update(w, lane, 0, -bytes)
}

func (d *decoder) mbarrier() step {
	d.since(80)
	d.dropOrdering()
	d.require("b64")
	s := d.stateSpace()
	switch operation := d.require("init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "expect_tx", "complete_tx", "pending_count"); operation {
	case "init":
		return d.initMbarrier(s)
	case "arrive", "arrive_drop":
		return d.arrive(s, operation == "arrive_drop")
	case "test_wait", "try_wait":
		if operation == "try_wait" {
			d.since(90)
		}
		return d.testMbarrier(s)
	case "inval":
		d.arity(1, 1)
		p := d.pointer(d.operands[0], s)
		return func(w *warp, lanes uint32) {
			w.eachMbarrier(&p, lanes, func(m *mbarrier, _ uint32) { le.PutUint64(m.area.Data[m.offset:], 0) })
		}
	case "pending_count":
		d.arity(2, 2)
		return d.perLane(4, "b64", func(_ *warp, _ int, token uint64) uint64 { return token >> 32 })
	default:
		d.since(90)
		d.arity(2, 2)
		p, bytes, sign := d.pointer(d.operands[0], s), d.input(d.operands[1], "u32"), 1-2*int(bit(operation == "complete_tx"))
		return func(w *warp, lanes uint32) {
			w.eachMbarrier(&p, lanes, func(m *mbarrier, lanes uint32) {
				for lane := range each(lanes) {
					m.update(w, lane, 0, sign*int(w.file[bytes][lane]))
				}
			})
		}
	}
}

func (d *decoder) initMbarrier(s space) step {
	d.arity(2, 2)
	p, count := d.pointer(d.operands[0], s), d.input(d.operands[1], "u32")
	tag := le.AppendUint64(nil, mbarrierTag)
	return func(w *warp, lanes uint32) {
		w.needAddress(&p, lanes)
		w.cluster.changes++
		for lane := range each(lanes) {
			a, offset := w.sharedWord(p.space, lane, w.address(&p, lane))
			arrivals := int(w.file[count][lane])
			if arrivals < 1 || arrivals > maxArrivals {
				w.fail(diag.BarrierDivergence, "%s sets up an mbarrier for %d arrivals, and it must have 1 to %d", w.who(lane), arrivals, maxArrivals)
			}
			if a.shadowed() {
				w.begin(a.space, race.Write, nil)
				w.touch(a, lane, offset, mbarrierBytes, tag)
			}
			copy(a.Data[offset:], tag)
			a.Define(int(offset), mbarrierBytes)
			m := &mbarrier{area: a, offset: offset, expected: arrivals, pending: arrivals}
			m.current.op, m.previous.op = w.cluster.clocks.NewOperation(false), w.cluster.clocks.NewOperation(false)
			a.block.mbarriers[uint32(a.Base)+offset] = m
		}
	}
}

// arrive decodes an arrival. Its result is a token: the phase, and above it the arrivals that were pending.
func (d *decoder) arrive(s space, drops bool) step {
	d.take("noComplete")
	d.in.releases = true
	d.arity(2, 3)
	token, p := d.result(d.operands[0], 8), d.pointer(d.operands[1], s)
	count, bytes := d.constant(1), zeroReg
	if d.take("expect_tx") {
		d.since(90)
		d.arity(3, 3)
		bytes = d.input(d.operands[2], "u32")
	} else if len(d.operands) == 3 {
		count = d.input(d.operands[2], "u32")
	}
	return func(w *warp, lanes uint32) {
		w.eachMbarrier(&p, lanes, func(m *mbarrier, lanes uint32) {
			if w.grid.Checked {
				w.steps += clockSteps
				m.clock = w.clocks.Release(m.clock, w.whole(lanes))
			}
			for lane := range each(lanes) {
				arrivals, announced := int(w.file[count][lane]), int(w.file[bytes][lane])
				w.set64(token, lane, uint64(m.pending)<<32|uint64(m.phase))
				if drops {
					m.expected -= arrivals
				}
				m.update(w, lane, arrivals, announced)
			}
		})
		w.define(token, lanes)
		w.define(token+1, lanes)
	}
}

func (d *decoder) testMbarrier(s space) step {
	d.arity(3, 4)
	d.waits = true
	d.take("parity") // a token's lowest bit is its phase's parity too
	result, p, phase := d.result(d.operands[0], 1), d.pointer(d.operands[1], s), d.input(d.operands[2], "u32")
	return func(w *warp, lanes uint32) {
		w.needDefined(phase, lanes, "is the phase of an mbarrier")
		w.eachMbarrier(&p, lanes, func(m *mbarrier, lanes uint32) {
			var over uint32
			for lane, awaited := range &w.file[phase] {
				over |= (awaited ^ m.phase) & 1 << lane
			}
			w.setPredicate(result, over, lanes)
			if lanes&^over != 0 {
				w.notePoll(poll{area: m.area, offset: m.offset, mbarrier: m}, uint64(m.phase))
			}
			if over &= lanes; over != 0 && w.grid.Checked {
				w.clocks.Acquire(m.released, w.whole(over))
				w.clocks.Observe(m.previous.op, over)
			}
		})
	}
}

// arriveAfterCopies decodes cp.async.mbarrier.arrive.
func (d *decoder) arriveAfterCopies() step {
	d.require("arrive")
	d.require("b64")
	d.arity(1, 1)
	arrivals, p := int(bit(d.take("noinc"))), d.pointer(d.operands[0], d.stateSpace())
	return func(w *warp, lanes uint32) {
		w.eachMbarrier(&p, lanes, func(m *mbarrier, lanes uint32) {
			kept := w.copies.pending[:0]
			for _, copied := range w.copies.pending {
				if copied.lanes&lanes != 0 {
					copied.op.EndsWith(m.current.op, copied.lanes&lanes)
				}
				if !copied.op.Awaited(copied.lanes) { // or the queue grows in a pipeline that never waits for groups
					kept = append(kept, copied)
				}
			}
			w.copies.pending = kept
			for lane := range each(lanes) {
				m.update(w, lane, arrivals, 0)
			}
		})
	}
}
