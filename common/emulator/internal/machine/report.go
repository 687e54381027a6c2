package machine

import (
	"fmt"
	"slices"
	"strings"

	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/emulator/internal/race"
)

func newFinding(in *instruction, kind diag.Kind, format string, args ...any) *diag.Finding {
	message := fmt.Sprintf(format, args...)
	if len(in.at.callers) > 0 {
		message += "; this line is called from " + in.at.calls(in.at.file)
	}
	return &diag.Finding{Kind: kind, File: in.at.file, Line: in.at.line, Message: message}
}

// fail ends the launch with a finding at the current instruction, or
// at its caller if it lies in a function from a header.
func (w *warp) fail(kind diag.Kind, format string, args ...any) {
	in := w.in
	for _, call := range slices.Backward(w.calls[firstLane(w.active)]) {
		if !in.at.own {
			in = call.in
		}
	}
	panic(newFinding(in, kind, format, args...))
}

// place names an instruction's line, in a message about another instruction.
func (in *instruction) place(subject *instruction) string {
	switch {
	case in.at.line == 0:
		return fmt.Sprintf("line %d of the PTX", in.source.Line)
	case in == subject || len(in.at.callers) == 0:
		return in.at.from(subject.at.file)
	}
	return fmt.Sprintf("%s (called from %s)", in.at.from(subject.at.file), in.at.calls(subject.at.file))
}

// indexName writes an index with as many coordinates as its range has dimensions.
func indexName(index, size device.Dim3) string {
	switch {
	case size.Z > 1:
		return index.String()
	case size.Y > 1:
		return fmt.Sprintf("(%d, %d)", index.X, index.Y)
	}
	return fmt.Sprint(index.X)
}

func (g *grid) blockName(index device.Dim3) string { return "block " + indexName(index, g.Grid) }

func (g *grid) threadName(thread int, block device.Dim3) string {
	return fmt.Sprintf("thread %s of %s", indexName(coordinates(thread, g.Block), g.Block), g.blockName(block))
}

func (w *warp) who(lane int) string { return w.grid.threadName(w.index*warpSize+lane, w.block.index) }

// threadList writes threads by their linear indices, as in "threads 0-15, 32".
func threadList(threads []int) string {
	if len(threads) == 1 {
		return fmt.Sprint("thread ", threads[0])
	}
	slices.Sort(threads)
	var runs []string
	for len(threads) > 0 && len(runs) < 4 {
		length := 1
		for length < len(threads) && threads[length] == threads[0]+length {
			length++
		}
		run := fmt.Sprint(threads[0])
		if length > 1 {
			run += fmt.Sprint("-", threads[length-1])
		}
		runs, threads = append(runs, run), threads[length:]
	}
	if len(threads) > 0 {
		runs = append(runs, "...")
	}
	return "threads " + strings.Join(runs, ", ")
}

// element names what lies at an offset in the area. PTX does not give the types of a
// kernel's own variables, so there the index counts elements of the instruction's type.
func (a *area) element(offset int64, in *instruction) string {
	switch size := int64(in.elementBytes); {
	case a.space == tensorSpace:
		return tensorPlace(int(offset>>16), int(offset&0xffff))
	case !a.Untyped:
		return a.ElementAt(a.Base + uint64(offset))
	case size == 0 && a.dynamic:
		return fmt.Sprintf("byte %d of the dynamic shared memory", offset)
	case size == 0 || strings.Contains(a.Name, " "):
		return fmt.Sprintf("byte %d of %s", offset, a.Name)
	case offset < 0:
		return fmt.Sprintf("%s[%d]", a.Name, (offset-size+1)/size)
	default:
		return fmt.Sprintf("%s[%d]", a.Name, offset/size)
	}
}

func (a *area) extent(in *instruction) string {
	switch {
	case !a.Untyped || a.Freed:
		return a.Extent()
	case strings.Contains(a.Name, " "):
		return fmt.Sprintf("there are %d bytes", len(a.Data))
	case in.elementBytes == 0 || len(a.Data) == 0:
		return fmt.Sprintf("%s has %d bytes", a.Name, len(a.Data))
	}
	return fmt.Sprintf("%s has %d elements of %d bytes", a.Name, len(a.Data)/in.elementBytes, in.elementBytes)
}

// actor names who makes an access: a thread, or the asynchronous operation that it started.
func actor(in *instruction, thread string) string {
	switch {
	case in.source.Opcode == "wgmma":
		return "the wgmma of " + thread
	case in.source.Opcode == "tcgen05":
		return "the tcgen05." + in.source.Modifiers[0] + " of " + thread
	case in.source.Opcode == "cp" || slices.Contains(in.source.Modifiers, "async"):
		return "the asynchronous copy of " + thread
	}
	return thread
}

func verbs(in *instruction, kind race.Kind) (present, past string) {
	switch {
	case in.source.Opcode == "atom" || in.source.Opcode == "red":
		return "atomically updates", "atomically updated"
	case in.source.Opcode == "mbarrier" && kind == race.Write:
		return "initialises", "initialised"
	case in.source.Opcode == "mbarrier" || slices.Contains(in.source.Modifiers, "commit"):
		return "uses", "used"
	case kind == race.Write || kind == race.StrongWrite:
		return "writes", "wrote"
	}
	return "reads", "read"
}

// failRace reports the current access and the earlier one that it races with.
func (w *warp) failRace(a *area, lane int, offset int64, kind race.Kind, conflict *race.Conflict) {
	g := w.grid
	serial, theirLane := conflict.Thread()
	cluster, number := serial/g.clocks.WarpsPerCluster, serial%g.clocks.WarpsPerCluster
	warps := len(w.block.warps)
	earlier := &g.code[conflict.Site()]
	other := actor(earlier, g.threadName(number%warps*warpSize+theirLane, g.blockIndex(cluster, number/warps)))
	w.cluster.raced = a
	if cluster != w.cluster.index {
		g.crossed.Store(true)
	}
	var remedy string
	switch {
	case conflict.Unfenced:
		remedy = "with no fence.proxy.async in between"
	case conflict.Overtaken:
		remedy = "with a load that may not have returned: put fence.proxy.async between the load and the release of this memory"
	case conflict.Unscoped:
		remedy = "and an atomic of block scope is atomic only within its block"
	case conflict.Async():
		remedy = "and may not have finished: nothing has waited for it"
	case cluster != w.cluster.index || number/warps != w.block.rank:
		if remedy = "and nothing orders the two blocks"; g.unfenced {
			remedy += " (an atomic publishes other writes only after __threadfence())"
		}
	case number == w.number():
		remedy = "with no __syncthreads() or __syncwarp() in between (even the lanes of one warp need not run in step)"
	default:
		remedy = "with no barrier in between"
	}
	present, _ := verbs(w.in, kind)
	_, past := verbs(earlier, conflict.Kind)
	w.fail(diag.Race, "%s %s %s, which %s %s at %s %s",
		actor(w.in, w.who(lane)), present, a.element(offset, w.in), other, past, earlier.place(w.in), remedy)
}
