package machine

import (
	"math"
	"slices"

	"cudatour/common/emulator/internal/ptx"
)

// In a kernel that has bulk copies, a load from shared memory is outstanding until something waits for it.

// awaitsLoads reports whether an instruction counts as a wait for all earlier loads. A shuffle returns in order with
// them. wgmma.wait_group promises nothing, but DeepGEMM's scales are read before a product and used after the release.
func awaitsLoads(in *ptx.Instruction) bool {
	has := func(modifier string) bool { return slices.Contains(in.Modifiers, modifier) }
	switch in.Opcode {
	case "fence", "membar", "shfl":
		return true
	case "bar", "barrier":
		return has("cluster") || !has("warp") && !has("arrive")
	case "wgmma":
		return has("wait_group")
	}
	return false
}

func (w *warp) startLoads() {
	if w.loadedAt == nil && w.grid.fillsShared && w.grid.Checked {
		w.loadedAt = make([]uint32, len(w.file))
	}
	clear(w.loadedAt)
}

// startLoad is called before an area is read into some planes.
func (w *warp) startLoad(a *area, planes []reg) {
	if w.loadedAt == nil || a.block == nil {
		return
	}
	time := w.clocks.StartLoad()
	for _, r := range planes {
		w.loadedAt[r] = time
	}
}

// watchLoads ends the loads that an instruction waits for. The assembler removes copies, so they wait for none.
func (w *warp) watchLoads(in *instruction) {
	switch {
	case in.awaitsLoads:
		w.clocks.AwaitLoads(math.MaxUint32)
	case in.copies:
		for i, r := range in.writes {
			w.loadedAt[r] = w.loadedAt[in.reads[min(i, len(in.reads)-1)]]
		}
	default:
		var latest uint32
		for _, r := range in.reads {
			latest = max(latest, w.loadedAt[r])
		}
		w.clocks.AwaitLoads(latest)
	}
	if in.releases && w.clocks.Loading() {
		w.forgetDeadLoads(in)
	}
}

// forgetDeadLoads ends the loads before the first whose value may still be used. Overtaking them does no harm.
func (w *warp) forgetDeadLoads(in *instruction) {
	first := uint32(math.MaxUint32)
	for r, time := range w.loadedAt {
		if time < first && w.clocks.Outstanding(time) && w.grid.live(registerAt{reg(r), in.site}) {
			first = time
		}
	}
	w.clocks.AwaitLoads(first - 1)
}

type registerAt struct {
	r    reg
	site int
}

// live reports whether some path from an instruction reads a register before it writes it.
func (p *Program) live(at registerAt) bool {
	if known, ok := p.liveness.Load(at); ok {
		return known.(bool)
	}
	live, seen := false, map[int]bool{}
	for pending := []int{at.site}; len(pending) > 0 && !live; pending = pending[1:] {
		if in := &p.code[pending[0]]; !seen[in.site] {
			seen[in.site], live = true, slices.Contains(in.reads, at.r)
			if in.guard != 0 || !slices.Contains(in.writes, at.r) {
				pending = append(pending, p.successors(in.site)...)
			}
		}
	}
	p.liveness.Store(at, live)
	return live
}
