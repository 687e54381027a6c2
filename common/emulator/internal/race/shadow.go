package race

import (
	"math/bits"
	"slices"
)

// Stamp says who made an access, when and where in the code. The zero Stamp is no access.
type Stamp struct {
	thread uint32 // the warp's serial number × Lanes + the lane
	time   uint32 // or the operation's number, if the access is asynchronous
	site   uint32
}

const (
	asyncSite   = 1 << 31
	coveredSite = 1 << 30 // by an unknown thread that wrote the same value
)

// Thread returns the serial number of the warp in its grid, and the lane.
func (s Stamp) Thread() (warp, lane int) { return int(s.thread / Lanes), int(s.thread % Lanes) }

// Site is the Access's Site.
func (s Stamp) Site() int { return int(s.site &^ (asyncSite | coveredSite)) }

// Async reports whether an Operation made the access.
func (s Stamp) Async() bool { return s.site&asyncSite != 0 }

func (s Stamp) lane() uint32 { return s.thread % Lanes }

// Kind is what an access does.
type Kind uint8

// The kinds of access. Strong ones are atomic or volatile, and do not race with each other.
const (
	Read Kind = iota
	StrongRead
	StrongWrite
	twin // a write of the value that an unordered write has put there
	Write
	// Probe is checked as a Read and leaves no trace.
	Probe
)

// Access is one instruction's use of memory. Begin prepares it, and it then serves for all lanes.
type Access struct {
	warp  *Warp
	kind  Kind
	stamp Stamp
	// Proxy is set for a read through the asynchronous proxy, which sees only fenced writes.
	Proxy bool
	// Bulk is set for the copy engine's write to shared memory, which can overtake a load.
	Bulk bool
	// BlockWarps is set to the warps in a block for an atomic whose scope is its own block.
	BlockWarps uint32
	// cleared is the last write that was found to precede the lane in clearedFor.
	cleared    Stamp
	clearedFor uint32
}

// Begin starts an access by an instruction. op is nil unless the access is asynchronous.
func (a *Access) Begin(w *Warp, kind Kind, site int, op *Operation, global bool) {
	*a = Access{warp: w, kind: kind, stamp: Stamp{w.serial * Lanes, w.time, uint32(site)}}
	if op != nil {
		a.stamp.time, a.stamp.site = w.cluster.register(op, global), a.stamp.site|asyncSite
	}
}

func (a *Access) writes() bool { return a.kind == Write || a.kind == StrongWrite }

// Conflict is an earlier access that the current one races with.
type Conflict struct {
	Stamp
	Kind      Kind
	Offset    int
	Unscoped  bool // it is an atomic of another block
	Unfenced  bool // it is ordered, but not by a proxy fence
	Overtaken bool // it is a load that is ordered, but may not have returned
}

// PageBytes is the span of memory that a Page shadows.
const PageBytes = 1024

// node is an entry in a cell's list: the accesses of some lanes of one warp.
type node struct {
	Stamp
	lanes uint32
	next  uint32 // an index into Page.nodes plus one, or 0
}

// Page remembers the accesses to a span of memory, in cells as small as the smallest access so far.
type Page struct {
	// Bounded pages keep two accesses of each kind for a cell, where others keep one for each thread.
	Bounded bool

	shift  int             // the log of a cell's bytes
	writes []Stamp         // nil until the first
	lists  [Write][]uint32 // each cell's accesses since its last write, by kind; nil until the first
	used   uint8           // a bit for each kind with entries
	nodes  []node
	limit  int  // of nodes, before they are compacted
	pinned bool // an asynchronous access is in a list
	live   bool

	// For Shared. The masks have a bit for each warp of the block, and hold until the next write.
	cleared, surveyed uint32
	misses            int
	logged            bool
	copied            bool // an asynchronous write is in writes
}

const widestCell = 4

func (p *Page) reset() {
	if p.live {
		p.pinned, p.copied = false, false
		clear(p.writes)
	}
	p.settle()
}

func (p *Page) settle() {
	if p.logged, p.surveyed = false, 0; !p.copied && !p.pinned {
		p.cleared = AllLanes
	}
	if p.used == 0 || p.pinned {
		return
	}
	for kind, heads := range p.lists {
		if p.used>>kind&1 != 0 {
			clear(heads)
		}
	}
	p.used, p.nodes = 0, p.nodes[:0]
}

// fit makes the cells small enough for an access.
func (p *Page) fit(offset, size int) {
	if !p.live || (offset|size)&(1<<p.shift-1) != 0 {
		p.refine(min(widestCell, bits.TrailingZeros(uint(offset|size))))
	}
}

// refine splits the cells down to 1<<shift bytes.
func (p *Page) refine(shift int) {
	by := p.shift - shift
	p.shift, p.live = shift, true
	if p.writes != nil {
		p.writes = spread(p.writes, by)
	}
	for kind, heads := range p.lists {
		if heads != nil {
			p.lists[kind] = spread(heads, by)
		}
	}
	if p.used != 0 {
		p.compact() // which gives each cell a list of its own
	}
}

func spread[T any](cells []T, by int) []T {
	wide := make([]T, len(cells)<<by)
	for i := range wide {
		wide[i] = cells[i>>by]
	}
	return wide
}

// compact rebuilds the lists without dead nodes, and with only the latest access of each thread.
func (p *Page) compact() {
	var nodes []node
	for _, heads := range p.lists {
		for cell, at := range heads {
			first := len(nodes)
			for ; at != 0; at = p.nodes[at-1].next {
				n := p.nodes[at-1]
				for _, later := range nodes[first:] {
					if later.thread == n.thread && later.Async() == n.Async() && (!n.Async() || later.Site() == n.Site()) {
						n.lanes &^= later.lanes
					}
				}
				if n.lanes != 0 {
					n.next = uint32(len(nodes) + 2)
					nodes = append(nodes, n)
				}
			}
			if len(nodes) > first {
				heads[cell], nodes[len(nodes)-1].next = uint32(first+1), 0
			}
		}
	}
	p.nodes = append(p.nodes[:0], nodes...)
	p.limit = 2 * len(nodes)
}

// Touch checks and records one lane's access to size bytes at an offset in the page. Both are multiples
// of the smaller of 16 and size's lowest set bit. silent says that a write leaves the bytes as they were.
func (p *Page) Touch(a *Access, lane, offset, size int, silent bool) *Conflict {
	if p.fit(offset, size); a.writes() {
		p.cleared, p.surveyed, p.misses, p.copied = 0, 0, 0, p.copied || a.stamp.Async()
	}
	for cell := offset >> p.shift; cell < (offset+size)>>p.shift; cell++ {
		kind := a.kind
		if p.writes != nil && p.writes[cell].time != 0 {
			if conflict := p.checkWrite(a, uint32(lane), cell); conflict != nil {
				if !silent || kind != Write {
					return conflict
				}
				kind = twin
			}
		}
		if against := p.used & rivals[kind]; against != 0 {
			if conflict := p.checkLists(a, uint32(lane), cell, against, silent); conflict != nil {
				return conflict
			}
		}
		if a.BlockWarps != 0 && p.used>>StrongWrite&1 != 0 {
			if conflict := p.checkScope(a, uint32(lane), cell); conflict != nil {
				return conflict
			}
		}
		switch kind {
		case Probe:
		case Write:
			p.write(a, uint32(lane), cell, silent)
		default:
			p.note(a.warp, a.stamp, kind, uint32(lane), cell)
		}
	}
	return nil
}

// Overwrite is a shortcut for Touch. It records a thread's write to one cell
// that has no readers, and no writer but one known to the whole warp; else it returns false.
func (p *Page) Overwrite(a *Access, lane, offset, size int) bool {
	cell := offset >> (p.shift & 7)
	if size != 1<<(p.shift&7) || cell >= len(p.writes) {
		return false
	}
	for kinds := p.used; kinds != 0; kinds &= kinds - 1 {
		if p.lists[bits.TrailingZeros8(kinds)][cell] != 0 {
			return false
		}
	}
	w, last, own := a.warp, &p.writes[cell], a.stamp.thread+uint32(lane)
	if last.time != 0 {
		warp := last.thread/Lanes - (w.serial - w.index)
		if last.Async() || last.thread != own && (int(warp) >= len(w.known.local) || last.time > w.known.local[warp].all) {
			return false
		}
	}
	*last, p.cleared, p.surveyed, p.misses = Stamp{own, a.stamp.time, a.stamp.site}, 0, 0, 0
	return true
}

// rivals has, for each kind, a bit for each list that it races with.
var rivals = [...]uint8{
	Read:        1 << StrongWrite,
	StrongWrite: 1 << Read,
	Write:       1<<Read | 1<<StrongRead | 1<<StrongWrite | 1<<twin,
	Probe:       1 << StrongWrite,
}

func (p *Page) checkWrite(a *Access, lane uint32, cell int) *Conflict {
	last, w := p.writes[cell], a.warp
	if last == a.cleared && lane == a.clearedFor {
		return nil
	}
	if _, ok := w.follows(lane, last, 1<<last.lane()); !ok {
		if a.kind != Write && (last.site&coveredSite != 0 || p.followsTwin(w, lane, cell)) {
			return nil
		}
		return &Conflict{Stamp: last, Kind: Write, Offset: cell << p.shift}
	}
	if a.Proxy && !last.Async() && !w.Known(int(lane)).fenced.covers(last.thread/Lanes-(w.serial-w.index), last.lane(), last.time) {
		return &Conflict{Stamp: last, Kind: Write, Offset: cell << p.shift, Unfenced: true}
	}
	a.cleared, a.clearedFor = last, lane
	return nil
}

// followsTwin reports whether a lane comes after any of the threads that wrote the cell's value again.
func (p *Page) followsTwin(w *Warp, lane uint32, cell int) bool {
	if p.used>>twin&1 == 0 {
		return false
	}
	for at := p.lists[twin][cell]; at != 0; at = p.nodes[at-1].next {
		n := &p.nodes[at-1]
		for lanes := n.lanes; lanes != 0; lanes &= lanes - 1 {
			if _, ok := w.follows(lane, n.Stamp, lanes&-lanes); ok {
				return true
			}
		}
	}
	return false
}

func (p *Page) checkLists(a *Access, lane uint32, cell int, kinds uint8, silent bool) *Conflict {
	w := a.warp
	if silent {
		kinds &^= 1<<twin | 1<<StrongWrite | 1<<StrongRead
	}
	for ; kinds != 0; kinds &= kinds - 1 {
		kind := Kind(bits.TrailingZeros8(kinds))
		for at := p.lists[kind][cell]; at != 0; at = p.nodes[at-1].next {
			n := &p.nodes[at-1]
			if kind <= StrongRead && n.thread == a.stamp.thread && !n.Async() && n.time <= w.met {
				continue
			}
			if their, ok := w.follows(lane, n.Stamp, n.lanes); !ok {
				if kind == twin {
					kind = Write
				}
				return &Conflict{Stamp: Stamp{n.thread + their, n.time, n.site}, Kind: kind, Offset: cell << p.shift}
			}
			if a.Bulk && kind == Read && !n.Async() && w.overtakes(lane, n) {
				their := uint32(bits.TrailingZeros32(n.lanes))
				return &Conflict{Stamp: Stamp{n.thread + their, n.time, n.site}, Kind: kind, Offset: cell << p.shift, Overtaken: true}
			}
		}
	}
	return nil
}

func (p *Page) checkScope(a *Access, lane uint32, cell int) *Conflict {
	for at := p.lists[StrongWrite][cell]; at != 0; at = p.nodes[at-1].next {
		if n := &p.nodes[at-1]; n.thread/Lanes/a.BlockWarps != a.warp.serial/a.BlockWarps {
			if their, ok := a.warp.follows(lane, n.Stamp, n.lanes); !ok {
				return &Conflict{Stamp: Stamp{n.thread + their, n.time, n.site}, Kind: StrongWrite, Offset: cell << p.shift, Unscoped: true}
			}
		}
	}
	return nil
}

func (p *Page) write(a *Access, lane uint32, cell int, silent bool) {
	if p.writes == nil {
		p.writes = make([]Stamp, PageBytes>>p.shift)
	}
	p.writes[cell] = Stamp{a.stamp.thread + lane, a.stamp.time, a.stamp.site}
	kinds := p.used
	if silent {
		kinds &= 1 << Read // it was checked against no others
	}
	for ; kinds != 0; kinds &= kinds - 1 {
		p.lists[bits.TrailingZeros8(kinds)][cell] = 0
	}
}

// note adds an access to a cell's list.
func (p *Page) note(w *Warp, stamp Stamp, kind Kind, lane uint32, cell int) {
	if p.lists[kind] == nil {
		p.lists[kind] = make([]uint32, PageBytes>>p.shift)
	}
	p.used |= 1 << kind
	p.pinned = p.pinned || stamp.Async()
	head := &p.lists[kind][cell]
	fresh := node{Stamp: stamp, lanes: 1 << lane, next: *head}
	if *head != 0 {
		first := &p.nodes[*head-1]
		if first.Stamp == stamp {
			first.lanes |= fresh.lanes
			return
		}
		// The warps of a wgmma share its operation, and it ends for all of them at once.
		if !p.Bounded && stamp.Async() && first.time == stamp.time && first.site == stamp.site && first.lanes == fresh.lanes {
			first.thread = stamp.thread
			return
		}
		if p.Bounded && p.replace(w, first, fresh) {
			if kind == twin {
				p.writes[cell].site |= coveredSite
			}
			return
		}
	}
	if p.Bounded && len(p.nodes) == cap(p.nodes) {
		p.nodes = slices.Grow(p.nodes, PageBytes>>p.shift)
	}
	p.nodes = append(p.nodes, fresh)
	*head = uint32(len(p.nodes))
	if len(p.nodes) > p.limit+(16*PageBytes)>>p.shift || p.Bounded && len(p.nodes) > p.limit+(3*PageBytes)>>p.shift {
		p.compact()
	}
}

// replace puts an access in the place of one that it follows, or of the newer of two.
// The older stays, so a list with unordered accesses of two threads keeps two threads.
func (p *Page) replace(w *Warp, first *node, fresh node) bool {
	if first.next == 0 {
		if _, ok := w.follows(uint32(bits.TrailingZeros32(fresh.lanes)), first.Stamp, first.lanes); !ok {
			return false
		}
	} else if second := &p.nodes[first.next-1]; second.thread == fresh.thread && second.lanes == fresh.lanes {
		first = second
	}
	first.Stamp, first.lanes = fresh.Stamp, fresh.lanes
	return true
}
