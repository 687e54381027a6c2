package machine

import (
	"slices"

	"cudatour/common/device"
	"cudatour/common/emulator/internal/alu"
	"cudatour/common/emulator/internal/memory"
	"cudatour/common/emulator/internal/race"
	"cudatour/common/emulator/internal/simd"
)

func init() {
	define(map[string]func(*decoder) step{"ld": (*decoder).load, "ldu": (*decoder).load, "st": (*decoder).store})
}

// maxAccess is the most bytes that a lane loads or stores at once.
const maxAccess = 32

// transfer is a load or a store. Memory and registers meet in words of up to four bytes, one to a plane.
type transfer struct {
	pointer
	size, word int
	planes     []reg
	signed     bool
	widened    []reg // 64-bit registers that a narrower value is loaded into
	strong     bool
	volatile   bool
}

func isStrong(modifier string) bool {
	return modifier == "volatile" || modifier == "relaxed" || modifier == "acquire" || modifier == "cv"
}

// transfer decodes the modifiers that loads and stores share, and returns the type and the vector's length.
func (d *decoder) transfer() (t *transfer, typeName string, length int) {
	d.dropCacheHints()
	d.choice("nc", "weak", "mmio")
	t = &transfer{volatile: d.choice("volatile", "cv") != ""}
	t.strong = d.dropOrdering() || t.volatile
	t.space, length = d.stateSpace(), d.vectorLength()
	typeName, d.in.elementBytes = d.memoryType()
	t.size, t.word, t.signed = length*d.in.elementBytes, min(d.in.elementBytes, 4), typeName[0] == 's'
	if t.size > maxAccess {
		d.unknown()
	}
	if t.size == maxAccess {
		d.since(100)
	}
	return t, typeName, length
}

func (d *decoder) load() step {
	t, _, length := d.transfer()
	d.arity(2, 2)
	t.pointer = d.pointer(d.operands[1], t.space)
	for _, item := range d.items(d.operands[0], length) {
		r, bytes := d.output(item, d.in.elementBytes)
		if t.planes = appendPlanes(t.planes, r, d.in.elementBytes); bytes == 8 && d.in.elementBytes < 8 {
			t.widened = append(t.widened, r)
		}
	}
	symbol := d.symbol(d.operands[1].Items[0])
	if start, ok := d.paramOffsets[symbol]; ok && t.offset <= maxParamBytes && start+int(t.offset)+t.size <= d.paramBytes {
		return func(w *warp, lanes uint32) { t.loadParameter(w, w.grid.params.Data[start+int(t.offset):], lanes) }
	}
	return t.load
}

// wordAt decodes one word, extended to 32 bits.
func (t *transfer) wordAt(data []byte) uint32 {
	switch {
	case t.word == 4:
		return le.Uint32(data)
	case t.word == 2 && t.signed:
		return uint32(int16(le.Uint16(data)))
	case t.word == 2:
		return uint32(le.Uint16(data))
	case t.signed:
		return uint32(int8(data[0]))
	}
	return uint32(data[0])
}

func (t *transfer) loadParameter(w *warp, data []byte, lanes uint32) {
	for i, r := range t.planes {
		w.fill(r, t.wordAt(data[i*t.word:]), lanes)
	}
	for _, r := range t.widened {
		w.extend(r, t.signed, lanes)
	}
}

// memorySteps is the cost of a load or store against the step limit, beyond that of any instruction.
const memorySteps = 3

func (t *transfer) load(w *warp, lanes uint32) {
	if t.strong && !w.maySpeak(&t.pointer, lanes) {
		return
	}
	w.steps += memorySteps
	w.countAccess(&t.pointer, lanes, t.size, false)
	for rest := lanes; rest != 0; {
		a, group := w.locate(&t.pointer, rest, t.size, "reads")
		rest &^= group
		w.reach(a, group)
		// In shared memory, a volatile read that decides nothing is data, as in a reduction that trusts lockstep.
		flag := t.strong && (!t.volatile || w.in.polled || a.space == globalSpace)
		if w.cluster.checksReads(a) {
			kind := race.Read
			if flag || w.in.compared {
				kind = race.StrongRead
			}
			w.startLoad(a, t.planes)
			w.touchAll(a, kind, group, t.size)
		}
		t.gather(w, a, group)
		if a.State != nil && !simd.AllZero(a.State, &w.cluster.offsets, w.cluster.window.Most, t.size) {
			t.gatherStates(w, a, group)
		}
		if flag {
			w.acquire(a, group, t.planes)
		}
	}
	for _, r := range t.widened {
		w.extend(r, t.signed, lanes)
	}
}

// touchAll checks the reads of lanes at the cluster's offsets for races.
func (w *warp) touchAll(a *area, kind race.Kind, lanes uint32, size int) {
	c := w.cluster
	if a.block != w.block || kind != race.Read {
		w.touchEach(a, kind, lanes, size)
		return
	}
	base := uint32(a.Base)
	first, last := base+c.window.Least, base+c.window.Most
	if a.block.shadow.Clear(&w.clocks, w.index, first, last) {
		w.begin(sharedSpace, race.Probe, nil)
	} else {
		w.touchEach(a, race.Probe, lanes, size)
	}
	a.block.shadow.Log(&c.access, lanes, base, &c.offsets, size, first, last)
}

func (w *warp) touchEach(a *area, kind race.Kind, lanes uint32, size int) {
	w.begin(a.space, kind, nil)
	for lane := range each(lanes) {
		w.touch(a, lane, w.cluster.offsets[lane], size, nil)
	}
	w.cluster.unlock()
}

func (t *transfer) gather(w *warp, a *area, lanes uint32) {
	c := w.cluster
	whole := lanes == w.live
	if whole && t.size == 16 && t.word == 4 {
		simd.Gather4(&[4]*simd.Plane{&w.file[t.planes[0]], &w.file[t.planes[1]], &w.file[t.planes[2]], &w.file[t.planes[3]]}, a.Data, &c.offsets, c.window.Most)
	} else {
		for i, r := range t.planes {
			if whole {
				t.gatherWords(&w.file[r], a.Data[i*t.word:], c)
			} else {
				t.gatherWords(&c.gathered, a.Data[i*t.word:], c)
				alu.Blend(&w.file[r], &c.gathered, lanes)
			}
		}
	}
	for _, r := range t.planes {
		w.define(r, lanes)
	}
}

// gatherWords is wordAt for all of the cluster's offsets. Those of idle lanes are in bounds too.
func (t *transfer) gatherWords(to *simd.Plane, data []byte, c *cluster) {
	switch t.word {
	case 4:
		simd.Gather(to, data, &c.offsets, c.window.Most)
		return
	case 2:
		for lane, offset := range &c.offsets {
			to[lane] = uint32(le.Uint16(data[offset : offset+2 : offset+2]))
		}
	default:
		for lane, offset := range &c.offsets {
			to[lane] = uint32(data[offset])
		}
	}
	if unused := uint(32-8*t.word) & 31; t.signed {
		for lane, word := range to {
			to[lane] = uint32(int32(word<<unused) >> unused)
		}
	}
}

// gatherStates taints what was loaded from uninitialised bytes.
func (t *transfer) gatherStates(w *warp, a *area, lanes uint32) {
	var fresh *origin
	for lane := range each(lanes) {
		offset := w.cluster.offsets[lane]
		states := a.State[offset:][:t.size]
		first := undefinedAt(states)
		if first < 0 {
			continue
		}
		from := w.originOf(states[first], a, lane, offset+uint32(first), &fresh)
		for i, r := range t.planes {
			w.taintBits(r, lane, undefinedBits(states[i*t.word:][:t.word]), from)
		}
	}
}

func undefinedBits(states []byte) uint32 {
	var bits uint32
	for i, state := range states {
		if state != memory.Defined {
			bits |= 0xff << (8 * i)
		}
	}
	return bits
}

func (d *decoder) store() step {
	if d.take("async") {
		return d.asyncStore(false)
	}
	t, typeName, length := d.transfer()
	d.arity(2, 2)
	t.pointer = d.pointer(d.operands[0], t.space)
	for _, item := range d.items(d.operands[1], length) {
		t.planes = appendPlanes(t.planes, d.input(item, typeName), d.in.elementBytes)
	}
	return t.store
}

func (t *transfer) store(w *warp, lanes uint32) {
	if t.strong && !w.maySpeak(&t.pointer, lanes) {
		return
	}
	w.steps += memorySteps
	w.countAccess(&t.pointer, lanes, t.size, true)
	for rest := lanes; rest != 0; {
		a, group := w.locate(&t.pointer, rest, t.size, "writes")
		rest &^= group
		w.cluster.changes += int64(bit(a.space != localSpace))
		w.needWritable(a, firstLane(group), w.cluster.offsets[firstLane(group)])
		w.reach(a, group)
		if a.shadowed() {
			t.scatterChecked(w, a, group)
		} else {
			t.scatter(w, a, group)
		}
		if tainted, _ := w.taintOf(t.planes, group); tainted != 0 {
			for lane := range each(tainted) {
				t.storeTaints(w, a, lane, w.cluster.offsets[lane])
			}
		}
		for lane := range each(group & -bit(w.grid.Watch != 0)) {
			w.noteWriter(a, lane, w.cluster.offsets[lane], t.size)
		}
		if t.strong {
			w.release(a, group)
		}
	}
}

// scatter stores the values, as initialised ones.
func (t *transfer) scatter(w *warp, a *area, lanes uint32) {
	if lanes == 0 {
		return
	}
	offsets := &w.cluster.offsets
	for i, r := range t.planes {
		putWords(a.Data[i*t.word:], offsets, &w.file[r], t.word, lanes)
		if a.State != nil {
			putWords(a.State[i*t.word:], offsets, &w.file[zeroReg], t.word, lanes)
		}
	}
}

func putWords(data []byte, offsets, words *simd.Plane, size int, lanes uint32) {
	if size == 4 && lanes == allLanes {
		for lane, offset := range offsets {
			le.PutUint32(data[offset:offset+4:offset+4], words[lane])
		}
		return
	}
	for lane := range each(lanes) {
		putBytes(data[offsets[lane]:], size, uint64(words[lane]))
	}
}

// pack lays out one lane's value as it lies in memory.
func (t *transfer) pack(w *warp, lane int, buffer *[maxAccess + 4]byte) []byte {
	for i, r := range t.planes {
		le.PutUint32(buffer[i*t.word:], w.file[r][lane])
	}
	return buffer[:t.size]
}

// scatterChecked is scatter with the search for races. Lanes that need no closer look are stored together.
func (t *transfer) scatterChecked(w *warp, a *area, lanes uint32) {
	c, kind := w.cluster, race.Write
	if t.strong {
		kind = race.StrongWrite
	}
	w.begin(a.space, kind, nil)
	w.trail.pass(w.in.site, lanes)
	var page *race.Page
	var start, easy uint32 // of the page in the area, and the lanes in it that are yet to be stored
	for lane := range each(lanes) {
		offset := c.offsets[lane]
		if page == nil || offset-start >= race.PageBytes {
			t.scatter(w, a, easy)
			var inPage int
			page, inPage = w.shadowOf(a, offset)
			start, easy = offset-uint32(inPage), 0
		}
		if t.strong || !page.Overwrite(&c.access, lane, int(offset-start), t.size) {
			t.scatter(w, a, easy)
			var buffer [maxAccess + 4]byte
			w.touch(a, lane, offset, t.size, t.pack(w, lane, &buffer))
			easy = 0
		}
		easy |= 1 << lane
	}
	t.scatter(w, a, easy)
	c.unlock()
}

// storeTaints marks the bytes that a lane has stored with uninitialised bits.
func (t *transfer) storeTaints(w *warp, a *area, lane int, offset uint32) {
	for i := range t.size {
		if r := t.planes[i/t.word]; w.bitsOf(r, lane)>>(i%t.word*8)&0xff != 0 {
			w.storeUndefined(a, lane, offset+uint32(i), w.sources[r])
		}
	}
}

// storeUndefined marks one stored byte as uninitialised, which an output must never be.
func (w *warp) storeUndefined(a *area, lane int, offset uint32, from *origin) {
	if a.Role == device.Output && w.cluster.suspect.finding == nil {
		w.failUninitialized(from, lane, "reaches "+a.element(int64(offset), w.in))
	}
	if a.State != nil { // a launch's arguments have none
		a.State[offset] = w.stateFor(from, a)
	}
}

// maySpeak reports whether an atomic or a flag's access can go ahead. If it is in global
// memory and the cluster's turn has not come, the warp is suspended.
func (w *warp) maySpeak(p *pointer, lanes uint32) bool {
	if w.cluster.speaks || !slices.Contains(p.space.mayBe(), globalSpace) {
		return true
	}
	for lane := range each(lanes) {
		if p.space == globalSpace || spaceOf(w.address(p, lane)) == globalSpace {
			w.suspend()
			return false
		}
	}
	return true
}
