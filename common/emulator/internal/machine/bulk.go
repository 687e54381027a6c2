package machine

import (
	"slices"

	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/emulator/internal/race"
)

// bulkCopy is cp.async.bulk or cp.reduce.async.bulk, of plain bytes or of a tensor's box.
type bulkCopy struct {
	to, from, barrier pointer
	loads             bool  // it writes shared memory, and completes at an mbarrier
	size              reg   // of plain bytes
	box               []reg // the coordinates in a tensor
	multicast         reg
	pair              bool // the mbarrier may be in the other block of the destination's pair
	form              string
	reduction         string
	typeName          string
}

const bulkAlignment = 16

func (d *decoder) bulkCopy() step {
	d.since(90)
	if grouping := d.grouping(func(w *warp) *queue { return &w.bulk }); grouping != nil {
		return grouping
	}
	if d.take("prefetch") {
		return ignored(d)
	}
	d.dropCacheHints()
	d.dropOrdering()
	c := &bulkCopy{loads: d.require("mbarrier::complete_tx::bytes", "bulk_group") != "bulk_group"}
	tensor, multicast := d.take("tensor"), d.take("multicast::cluster")
	count := 3 - int(bit(tensor)) + int(bit(c.loads)+bit(multicast))
	d.arity(count, count)
	c.to = d.pointer(d.operands[0], d.copySpace(tensor))
	c.from = d.pointer(d.operands[1], d.copySpace(tensor))
	if shared := [2]pointer{c.from, c.to}[bit(c.loads)].space; shared != sharedSpace && shared != clusterSpace {
		d.unknown()
	}
	if multicast {
		c.multicast = d.input(d.operands[count-1], "u16")
	}
	if group := d.choice("cta_group::1", "cta_group::2"); group != "" {
		d.only(device.SM100a)
		if c.pair, c.form = group == "cta_group::2", "cp.async.bulk.tensor."+group; multicast {
			c.form += ".multicast::cluster"
		}
	}
	if c.loads {
		d.in.fills, d.in.releases, d.fillsShared = true, true, true
		c.barrier = d.pointer(d.operands[3-bit(tensor)], [2]space{c.to.space, clusterSpace}[bit(c.pair)])
	}
	if d.take("reduce") {
		d.take("noftz")
		c.reduction = d.require(atomicOperations[:8]...)
	}
	if tensor {
		d.take("tile")
		rank, operand := int(d.require("1d", "2d", "3d", "4d", "5d")[0]-'0'), d.operands[bit(c.loads)]
		for _, item := range d.items(operand.Items[len(operand.Items)-1], rank) {
			c.box = append(c.box, d.input(item, "s32"))
		}
	} else if c.size = d.input(d.operands[2], "u32"); c.reduction != "" {
		c.typeName, _ = d.memoryType()
	}
	if c.form != "" {
		return noted(c.form, c.run)
	}
	return c.run
}

// copySpace takes the next state space. A tensor's map has a generic address.
func (d *decoder) copySpace(tensor bool) space {
	if s := d.stateSpace(); s != globalSpace || !tensor {
		return s
	}
	return genericSpace
}

// cargo is what one lane's bulk copy moves.
type cargo struct {
	to, from *area
	pieces   []piece
	bytes    int // in shared memory
	typeName string
	fill     *[16]byte
}

func (c *bulkCopy) run(w *warp, lanes uint32) {
	if c.reduction != "" && !c.loads && !w.cluster.speaks {
		w.suspend()
		return
	}
	for _, r := range w.in.reads {
		w.needDefined(r, lanes, "is an operand of a copy")
	}
	w.cluster.changes++
	for lane := range each(lanes) {
		var load cargo
		if c.box != nil {
			load = c.cutBox(w, lane)
		} else {
			load = c.plainBytes(w, lane)
		}
		w.steps += int64(load.bytes / 32)
		c.count(w, &load)
		if c.loads {
			c.load(w, lane, &load)
		} else {
			c.store(w, lane, &load)
		}
	}
}

func (c *bulkCopy) plainBytes(w *warp, lane int) cargo {
	size := int(w.file[c.size][lane])
	if size%bulkAlignment != 0 {
		w.fail(diag.Misaligned, "%s starts a bulk copy of %d bytes, which is not a multiple of %d", w.who(lane), size, bulkAlignment)
	}
	from, fromOffset := w.target(&c.from, lane, size, bulkAlignment, "reads")
	to, toOffset := w.target(&c.to, lane, size, bulkAlignment, "writes")
	w.cluster.pieces = append(w.cluster.pieces[:0], piece{from: fromOffset, to: toOffset, size: size})
	return cargo{to: to, from: from, pieces: w.cluster.pieces, bytes: size, typeName: c.typeName}
}

func (c *bulkCopy) count(w *warp, load *cargo) {
	counts := w.counts()
	for _, p := range load.pieces {
		switch {
		case counts == nil:
			return
		case p.filled:
		case load.from.space == globalSpace:
			counts.BulkLoadBytes += int64(p.size)
		case load.to.space == globalSpace:
			counts.BulkStoreBytes += int64(p.size)
		}
	}
}

func (c *bulkCopy) load(w *warp, lane int, load *cargo) {
	blocks, barrier := uint32(1)<<load.to.block.rank, w.address(&c.barrier, lane)
	if c.multicast != zeroReg {
		blocks = w.blockMask(c.multicast, lane)
	}
	peer := int(bit(c.pair)) // the bit of a rank in which the mbarrier's may differ from the destination's
	if c.pair {
		w.pairedCluster(lane)
	}
	variable := slices.Index(load.to.block.areas, load.to)
	for rank := range each(blocks) {
		if c.multicast != zeroReg {
			barrier = inBlock(barrier, rank&^peer|int(barrier>>rankShift)&peer)
		}
		to, m := w.cluster.blocks[rank].areas[variable], w.mbarrierAt(c.barrier.space, lane, barrier)
		if m.area.block.rank|peer != rank|peer {
			w.fail(diag.OutOfBounds, "%s copies to %s, and its mbarrier is in %s: only a tensor copy with cta_group::2 may signal another block, its peer",
				w.who(lane), w.grid.blockName(to.block.index), w.grid.blockName(m.area.block.index))
		}
		w.reach(to, 1<<lane)
		w.reach(m.area, 1<<lane)
		w.readPieces(load.from, lane, load.pieces, m.current.op, true)
		c.write(w, lane, to, load, m.current.op)
		m.deliver(w, lane, load.bytes)
	}
}

// blockMask returns a lane's mask of ranks for a multicast.
func (w *warp) blockMask(r reg, lane int) uint32 {
	blocks := w.file[r][lane] & 0xffff
	if blocks>>len(w.cluster.blocks) != 0 {
		w.fail(diag.OutOfBounds, "%s multicasts with the mask %#x, and the cluster has %d blocks", w.who(lane), blocks, len(w.cluster.blocks))
	}
	return blocks
}

func (c *bulkCopy) store(w *warp, lane int, load *cargo) {
	var reading, writing *race.Operation
	if w.grid.Checked {
		reading = w.bulk.open(w, 1<<lane, false, true)
	}
	if load.to.pages != nil {
		writing = w.bulk.open(w, 1<<lane, false, false)
	}
	if len(load.pieces) > 0 {
		w.needWritable(load.to, lane, load.pieces[0].to)
	}
	w.readPieces(load.from, lane, load.pieces, reading, true)
	c.write(w, lane, load.to, load, writing)
}

func (c *bulkCopy) write(w *warp, lane int, to *area, load *cargo, op *race.Operation) {
	if c.reduction == "" {
		w.writePieces(to, load.from, lane, load.pieces, op, load.fill)
	} else {
		w.reducePieces(to, load.from, lane, load.pieces, op, c.reduction, load.typeName)
	}
}

// reducePieces combines a copy's elements with those that it lands on.
func (w *warp) reducePieces(to, from *area, lane int, pieces []piece, op *race.Operation, operation, typeName string) {
	combine, size := combinerFor(operation, typeName, false), typeBytes(typeName)
	if combine == nil || size < 2 || size > 8 {
		w.fail(diag.Unsupported, "the emulator does not have a bulk reduction by %s of %s", operation, typeName)
	}
	w.begin(to.space, race.StrongWrite, op)
	for _, p := range pieces {
		if to.shadowed() {
			w.touch(to, lane, p.to, p.size, nil)
			w.copyStates(to, to, lane, piece{from: p.to, to: p.to, size: p.size})
		}
		if from.State != nil {
			w.copyStates(to, from, lane, p)
		}
		w.noteWriter(to, lane, p.to, p.size)
		for at := 0; at < p.size; at += size {
			element := to.Data[int(p.to)+at:]
			putBytes(element, size, combine(getBytes(element, size), getBytes(from.Data[int(p.from)+at:], size)))
		}
	}
	w.cluster.unlock()
}

// asyncStore decodes st.async and red.async, which write registers to shared memory and complete at an mbarrier.
func (d *decoder) asyncStore(reduces bool) step {
	d.since(90)
	d.require("mbarrier::complete_tx::bytes")
	operation := ""
	if reduces {
		operation = d.require(atomicOperations[:8]...)
	}
	t, typeName, length := d.transfer()
	d.arity(3, 3)
	t.pointer = d.pointer(d.operands[0], t.space)
	for _, item := range d.items(d.operands[1], length) {
		t.planes = appendPlanes(t.planes, d.input(item, typeName), d.in.elementBytes)
	}
	barrier := d.pointer(d.operands[2], t.space)
	return func(w *warp, lanes uint32) {
		w.needAddress(&barrier, lanes)
		for lane := range each(lanes) {
			to, offset := w.target(&t.pointer, lane, t.size, t.size, "writes")
			m := w.mbarrierAt(barrier.space, lane, w.address(&barrier, lane))
			if to.block != m.area.block {
				w.fail(diag.OutOfBounds, "%s writes %s, which is not in the block of the mbarrier", w.who(lane), to.element(int64(offset), w.in))
			}
			w.reach(to, 1<<lane)
			from := bytesArea(t.pack(w, lane, new([maxAccess + 4]byte)))
			if pieces := []piece{{to: offset, size: t.size}}; reduces {
				w.reducePieces(to, from, lane, pieces, m.current.op, operation, typeName)
			} else {
				w.writePieces(to, from, lane, pieces, m.current.op, nil)
			}
			if w.grid.Checked {
				t.storeTaints(w, to, lane, offset)
				m.clock = w.clocks.Release(m.clock, 1<<lane)
			}
			m.deliver(w, lane, t.size)
		}
	}
}
