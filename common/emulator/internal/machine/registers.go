package machine

import (
	"math/bits"
	"sync"

	"cudatour/common/emulator/internal/alu"
)

// spareFiles holds the register files of finished launches, by the bit length of their size. A file has a plane for
// each of the PTX's registers, and at small shapes faulting in fresh memory for that is a large part of the time.
var spareFiles [bits.UintSize + 1]sync.Pool

func newFile(planes int) []alu.Plane {
	spare, _ := spareFiles[bits.Len(uint(planes))].Get().(*[]alu.Plane)
	if spare == nil || cap(*spare) < planes {
		return make([]alu.Plane, planes)
	}
	file := (*spare)[:planes]
	clear(file)
	return file
}

// recycleFiles is for a grid whose warps will not run or be described again.
func (g *grid) recycleFiles() {
	for _, c := range g.all {
		for _, b := range c.blocks {
			for _, w := range b.warps {
				spareFiles[bits.Len(uint(len(w.file)))].Put(new(w.file))
				w.file = nil
			}
		}
	}
}
