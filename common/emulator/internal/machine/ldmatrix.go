package machine

import (
	"strings"

	"cudatour/common/diag"
	"cudatour/common/emulator/internal/alu"
	"cudatour/common/emulator/internal/mma"
	"cudatour/common/emulator/internal/race"
)

func init() {
	define(map[string]func(*decoder) step{
		"ldmatrix": (*decoder).matrixTransfer, "stmatrix": (*decoder).matrixTransfer, "movmatrix": (*decoder).moveMatrix,
	})
}

const rowsPerMatrix = len(mma.Rows{})

// matrixTransfer is ldmatrix or stmatrix. Lanes 8i to 8i+7 point at the rows of matrix i.
type matrixTransfer struct {
	pointer
	planes             []reg
	stores, transposes bool
}

func (d *decoder) matrixTransfer() step {
	d.arity(2, 2)
	for _, modifier := range []string{"sync", "aligned", "m8n8", "b16"} {
		d.require(modifier)
	}
	t := &matrixTransfer{stores: strings.HasPrefix(d.source.Opcode, "st"), transposes: d.take("trans")}
	if d.in.elementBytes = 2; t.stores {
		d.since(90)
	}
	t.pointer = d.pointer(d.operands[bit(!t.stores)], d.stateSpace())
	t.planes = d.fragment(d.operands[bit(t.stores)], int(d.require("x1", "x2", "x4")[1]-'0'), !t.stores)
	return t.run
}

func (t *matrixTransfer) run(w *warp, lanes uint32) {
	if !w.align(lanes) {
		return
	}
	w.steps += 2 * memorySteps
	pointing, verb := uint32(1<<(rowsPerMatrix*len(t.planes))-1), [2]string{"reads", "writes"}[bit(t.stores)]
	var areas [warpSize]*area
	var offsets alu.Plane
	for rest := pointing; rest != 0; {
		a, group := w.locate(&t.pointer, rest, chunkBytes, verb)
		if rest &^= group; a.block != w.block {
			w.fail(diag.OutOfBounds, "%s points %s at %s, which is not in the block's shared memory", w.who(firstLane(group)), w.in.source.Opcode, a.Name)
		}
		for lane := range each(group) {
			areas[lane], offsets[lane] = a, w.cluster.offsets[lane]
		}
	}
	t.count(w, pointing)
	if !t.stores {
		w.startLoad(areas[0], t.planes)
	}
	if w.grid.Checked {
		w.begin(areas[0].space, [2]race.Kind{race.Read, race.Write}[bit(t.stores)], nil)
	}
	for i, r := range t.planes {
		if first := i * rowsPerMatrix; t.stores {
			t.store(w, r, first, areas[first:], offsets[first:])
		} else {
			t.load(w, r, first, areas[first:], offsets[first:])
		}
	}
	w.clocks.Sync(allLanes)
}

func (t *matrixTransfer) count(w *warp, pointing uint32) {
	counts := w.counts()
	if counts == nil {
		return
	}
	for lane := range each(pointing) {
		w.cluster.addresses[lane] = w.address(&t.pointer, lane)
	}
	if extra := w.sampleShared(pointing, chunkBytes, rowsPerMatrix, t.stores); t.stores {
		counts.SharedStoreRequests++
		counts.SharedStoreConflicts += extra
	} else {
		counts.SharedLoadRequests++
		counts.SharedLoadConflicts += extra
	}
}

func (t *matrixTransfer) load(w *warp, r reg, first int, areas []*area, offsets []uint32) {
	var rows, undefined mma.Rows
	var from, fresh *origin
	for i := range rows {
		a, offset := areas[i], offsets[i]
		if rows[i] = [chunkBytes]byte(a.Data[offset:]); a.State == nil {
			continue
		}
		w.touch(a, first+i, offset, chunkBytes, nil)
		if at := undefinedAt(a.State[offset:][:chunkBytes]); at >= 0 {
			from = w.originOf(a.State[int(offset)+at], a, first+i, offset+uint32(at), &fresh)
			for j, state := range a.State[offset:][:chunkBytes] {
				undefined[i][j] = -byte(bit(state != 0))
			}
		}
	}
	mma.LoadMatrix(&w.file[r], &rows, t.transposes)
	if w.define(r, allLanes); from != nil {
		var bits alu.Plane
		mma.LoadMatrix(&bits, &undefined, t.transposes)
		w.taintPlane(r, &bits, from)
	}
}

func (w *warp) taintPlane(r reg, bits *alu.Plane, from *origin) {
	for lane := range bits {
		w.taintBits(r, lane, bits[lane], from)
	}
}

// stainOf returns the uninitialised bits of every lane of a plane.
func (w *warp) stainOf(r reg) *alu.Plane {
	bits := new(alu.Plane)
	alu.Blend(bits, &w.stain[r], w.taint[r])
	return bits
}

func (t *matrixTransfer) store(w *warp, r reg, first int, areas []*area, offsets []uint32) {
	w.cluster.changes++
	var rows, undefined mma.Rows
	mma.StoreMatrix(&rows, &w.file[r], t.transposes)
	if w.tainted(r) != 0 {
		mma.StoreMatrix(&undefined, w.stainOf(r), t.transposes)
	}
	for i := range rows {
		a, offset := areas[i], offsets[i]
		if a.State != nil {
			w.touch(a, first+i, offset, chunkBytes, rows[i][:])
		}
		copy(a.Data[offset:], rows[i][:])
		a.Define(int(offset), chunkBytes)
	}
	for i := 0; i < len(rows) && w.tainted(r) != 0; i++ { // last, as in st, so that two rows with one value and place do not race
		for j := range chunkBytes {
			if undefined[i][j] != 0 {
				w.storeUndefined(areas[i], first+i, offsets[i]+uint32(j), w.sources[r])
			}
		}
	}
}

func (d *decoder) moveMatrix() step {
	d.arity(2, 2)
	for _, modifier := range []string{"sync", "aligned", "m8n8", "trans", "b16"} {
		d.require(modifier)
	}
	from, to := d.input(d.operands[1], "b32"), d.result(d.operands[0], 4)
	return func(w *warp, lanes uint32) {
		if !w.align(lanes) {
			return
		}
		if mma.MoveMatrix(&w.file[to], &w.file[from]); w.tainted(from) == 0 {
			w.define(to, lanes)
			return
		}
		bits := w.stainOf(from)
		mma.MoveMatrix(bits, bits)
		w.taintPlane(to, bits, w.sources[from])
	}
}
