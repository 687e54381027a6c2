package tilelang

import (
	"fmt"

	"cudatour/chapters/09/flash"
	"cudatour/common/device"
	"cudatour/common/kernel"
	"cudatour/common/problem/dsa"
	"cudatour/common/shape"
)

const headsInTile = 16

// wgmmaRows is the tile that only a Hopper is offered: mma.sync spreads its scores over the lanes in another way.
const wgmmaRows = 64

// decoder is one configuration of an MLA kernel: the tokens in a tile, the stages, and the blocks that it wants on each SM.
type decoder struct{ tile, stages, blocksPerSM int }

// sharedBytes has the stages, and room for the queries or the scores.
func (d decoder) sharedBytes() int { return (d.stages*d.tile + headsInTile) * (dsa.KeyDim + 16) * 2 }

// split is how a launch cuts each sequence, and its scratch memory.
type split struct {
	decoder
	count, span      int // the splits, and the tiles in each. None is empty.
	parts, logTotals device.Buffer
}

func (s split) grid(e *kernel.Env) device.Dim3 {
	return device.Dim(device.CeilDiv(e.Size("heads"), headsInTile), s.count, e.Size("batch"))
}

// cut gives as many splits as the card can run at once, since a second wave of a few blocks would leave it idle.
func (d decoder) cut(s shape.Shape, sms int) (count, span int) {
	blocks, pieces := s.Get("batch")*device.CeilDiv(s.Get("heads"), headsInTile), device.CeilDiv(s.Get("length"), d.tile)
	span = device.CeilDiv(pieces, max(sms*d.blocksPerSM/blocks, 1))
	return device.CeilDiv(pieces, span), span
}

// decoding makes a kernel of its two steps. With one split, the first step writes the result itself.
func decoding(name string, decode, combine func(*kernel.Env, split) kernel.Enqueue, decoders ...decoder) kernel.Kernel {
	return kernel.Kernel{Name: name, Arch: device.SM80, Variants: func(_ shape.Shape, card device.Info) (variants []kernel.Variant) {
		for _, d := range decoders {
			if d.sharedBytes() > card.SharedPerBlock || d.tile == wgmmaRows && card.Arch != device.SM90 {
				continue
			}
			name := fmt.Sprintf("%d tokens, %d stages, %d an SM", d.tile, d.stages, d.blocksPerSM)
			variants = append(variants, kernel.Variant{Name: name, Prepare: func(e *kernel.Env) kernel.Enqueue {
				s := split{decoder: d}
				s.count, s.span = d.cut(e.Shape, e.Device.Info().SMs)
				s.parts = e.Scratch("parts", device.F32, e.Size("batch"), s.count, e.Size("heads"), dsa.ValueDim)
				s.logTotals = e.Scratch("log_totals", device.F32, e.Size("batch"), s.count, e.Size("heads"))
				// Both steps are always compiled, so that a bundle has them for a card with any number of SMs.
				steps := []kernel.Enqueue{decode(e, s), combine(e, s)}
				return kernel.Sequence(steps[:min(s.count, 2)]...)
			}})
		}
		return variants
	}}
}

// tilelangMLA is 06_mla.py.
var tilelangMLA = decoding("tilelang-mla", func(e *kernel.Env, s split) kernel.Enqueue {
	args := buffers(e, "q", "cache", "out", "parts", "log_totals")
	args["span"] = int32(s.span)
	fence := s.tile < wgmmaRows && e.Device.Info().Arch == device.SM90
	return e.Call(kernel.Call{Source: folder.Source("06_mla.py"), Function: "decode", Args: args, Options: fastMath,
		Constants: kernel.Named{"tile": s.tile, "stages": s.stages, "fence": fence}})
}, func(e *kernel.Env, _ split) kernel.Enqueue {
	return e.Call(kernel.Call{Source: folder.Source("06_mla.py"), Function: "combine", Args: buffers(e, "parts", "log_totals", "out"), Options: fastMath})
}, decoder{64, 2, 1}, decoder{32, 3, 1}, decoder{32, 2, 1})

// tritonMLA is triton_mla.py.
var tritonMLA = decoding("triton-mla", func(e *kernel.Env, s split) kernel.Enqueue {
	args := buffers(e, "q", "cache", "out", "parts", "log_totals")
	args["heads"], args["length"], args["span"] = int32(e.Size("heads")), int32(e.Size("length")), int32(s.span)
	return e.Call(kernel.Call{Source: folder.Source("triton_mla.py"), Function: "decode", Grid: s.grid(e), Args: args,
		Constants: kernel.Named{"TILE": s.tile}, Options: kernel.Named{"num_warps": s.tile / 8, "num_stages": s.stages + 1}})
}, func(e *kernel.Env, s split) kernel.Enqueue {
	args := buffers(e, "parts", "log_totals", "out")
	args["splits"] = int32(s.count)
	return e.Call(kernel.Call{Source: folder.Source("triton_mla.py"), Function: "combine", Grid: device.Dim(e.Size("heads"), e.Size("batch")), Args: args})
}, decoder{64, 2, 1}, decoder{32, 2, 2})

// cudaMLA is mla.cu.
var cudaMLA = decoding("cuda-mla", func(e *kernel.Env, s split) kernel.Enqueue {
	const paddedRow, partialScores = (dsa.KeyDim + 8) * 2, 4 * headsInTile * 4 // bytes for each token
	return e.Launch(device.Launch{
		Function: s.loadCUDA(e)[0],
		Grid:     s.grid(e),
		Block:    device.Dim(128),
		Shared:   s.tile * (s.stages*paddedRow + partialScores),
		Args:     []any{e.Buffer("q"), e.Buffer("cache"), e.Buffer("out"), s.parts, s.logTotals, e.Size("heads"), e.Size("length"), s.span},
	})
}, func(e *kernel.Env, s split) kernel.Enqueue {
	return e.Launch(device.Launch{
		Function: s.loadCUDA(e)[1],
		Grid:     device.Dim(e.Size("heads"), e.Size("batch")),
		Block:    device.Dim(dsa.ValueDim / 4),
		Args:     []any{s.parts, s.logTotals, e.Buffer("out"), s.count},
	})
}, decoder{32, 5, 1}, decoder{32, 2, 2}, decoder{16, 5, 2})

func (d decoder) loadCUDA(e *kernel.Env) []device.Function {
	return e.Load(flash.WithHeaders(folder.Source("mla.cu")).Define("TILE", d.tile).Define("STAGES", d.stages), "decode", "combine")
}
