package engine

import (
	"cudatour/chapters/11/engine/internal/reference"
	"cudatour/common/chapter"
	"cudatour/common/device"
	"cudatour/common/kernel"
	"cudatour/common/report"
	"cudatour/common/shape"
)

// The timed model has the sizes of Llama 3.2 1B. The counted one has the same proportions, and an eighth of the width.
var (
	timedModel   = shape.Of("layers=16,hidden=2048,kv_heads=8,group=4,dim=64,mlp=8192,vocabulary=128256,length=1024")
	countedModel = shape.Of("layers=2,hidden=256,kv_heads=1,group=4,dim=64,mlp=1024,vocabulary=2004,length=128")
)

var decoding = &chapter.Comparison{
	Title:   "Capstone A: one token through a Llama",
	Problem: reference.Decode,
	Timed:   timedModel,
	Counted: countedModel,
	Unit:    report.GBPerSecond,
	Kernels: []kernel.Kernel{
		{Name: "decode-launches", Needs: inChunks, Prepare: oneStep(inTurn, inOrder)},
		{Name: "decode-graph", Needs: inChunks, Prepare: oneStep(inTurn, asGraph)},
		{Name: "decode-overlapped", Needs: inChunks, Variants: func(_ shape.Shape, card device.Info) []kernel.Variant {
			return variantsOf(launchSchedules(card))
		}},
		{Name: "decode", Needs: inChunks, Variants: func(s shape.Shape, card device.Info) []kernel.Variant {
			return variantsOf(schedules(reference.ConfigOf(s), card))
		}},
	},
	Targets: map[string]report.Target{"decode": {
		Cards: report.Hoppers, Peer: report.Transformers,
		Floor: report.Level{OfPeak: 0.5, Ratio: 3}, Goal: report.Level{OfPeak: 0.8},
	}},
}

const loadsChunks = "rows are loaded 16 bytes at a time"

var inChunks = []kernel.Constraint{
	{Size: "hidden", MultipleOf: 8, Because: loadsChunks}, {Size: "dim", MultipleOf: 8, Because: loadsChunks}, {Size: "mlp", MultipleOf: 8, Because: loadsChunks},
}

func variantsOf(schedules []schedule) (all []kernel.Variant) {
	for _, s := range schedules {
		all = append(all, kernel.Variant{Name: s.String(), Prepare: oneStep(s, asGraph)})
	}
	return all
}

// oneStep is the engine's step on the problem's operands.
func oneStep(s schedule, enqueue func(*kernel.Env, []stage) kernel.Enqueue) func(*kernel.Env) kernel.Enqueue {
	return func(e *kernel.Env) kernel.Enqueue {
		copied := func(name string) device.Buffer { // a step adds to the cache, and may not change an input
			from := e.Buffer(name)
			to := e.Alloc("cache of "+name, from.Type, from.Dims...)
			if e.OK() {
				e.Check(e.Device.Copy(to.Address, from.Address, from.Bytes()))
			}
			return to
		}
		n := &network{
			Config: reference.ConfigOf(e.Shape), weight: func(layer int, name string) device.Address { return reference.OfLayer(e, layer, name) },
			keys: copied("keys"), values: copied("values"), turns: e.Buffer("turns"),
			token: e.Buffer("token"), position: e.Buffer("position"), logits: e.Buffer("logits"), next: e.Buffer("next"),
		}
		return enqueue(e, newDecoder(e, n, s, Sampling{}).stages(e))
	}
}
