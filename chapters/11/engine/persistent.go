package engine

import (
	"fmt"

	"cudatour/chapters/11/engine/internal/checkpoint"
	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/kernel"
)

// The sizes of stream.cuh and layers.cu.
const (
	tileRows, tileColumns = 4, 2048
	tileBytes, partsBytes = 16 << 10, 64
	producerThreads       = 32
	longRing, shortRing   = 12, 8
	mostLayers            = 56
	staticShared          = 1 << 10
)

// pace is struct Pace of stream.cuh.
type pace struct{ Idle, Busy uint32 }

// stack is struct Model of layers.cu.
type stack struct {
	FirstHeads             heads
	Layers, Hidden, MLP, _ int32
	Layer                  [mostLayers]struct{ QKV, Out, GateUp, Down, AttentionGains, MLPGains, QueryGains, KeyGains device.Address }
}

// mostTiles is the largest share that a block has of a matrix.
func mostTiles(c checkpoint.Config, sms int) int {
	tiles := func(outputs, rowsEach, columns int) int {
		return device.CeilDiv(device.CeilDiv(outputs, sms)*rowsEach, tileRows) * device.CeilDiv(columns, tileColumns)
	}
	return max(tiles(qkvWidth(c), 1, c.Hidden), tiles(c.Hidden, 1, c.Heads*c.HeadDim), tiles(c.MLP, 2, c.Hidden), tiles(c.Hidden, 1, c.MLP))
}

func persistentShared(c checkpoint.Config, sms, ring int) int {
	return ring*tileBytes + mostTiles(c, sms)*partsBytes + max(widest(c)*device.F32.Size(), attentionShared)
}

// longestRing is zero if one kernel cannot take the model's layers on that card.
func longestRing(c checkpoint.Config, card device.Info) int {
	if card.Arch.Number() != 90 || c.Experts > 0 || c.Layers > mostLayers || c.Hidden > threads*card.SMs {
		return 0
	}
	for _, ring := range []int{longRing, shortRing} {
		if staticShared+persistentShared(c, card.SMs, ring) <= card.SharedPerBlock {
			return ring
		}
	}
	return 0
}

// persistentStages lists a step whose layers are one launch.
func (d *decoder) persistentStages(e *kernel.Env) []stage {
	if d.pace.Idle < 1 || d.pace.Idle > d.pace.Busy || int(d.pace.Busy) > d.ring {
		e.Check(diag.Usagef("a pace needs 1 ≤ idle ≤ busy ≤ the ring's %d tiles, and not %d and %d", d.ring, d.pace.Idle, d.pace.Busy))
	}
	functions := load(e, map[string][]string{"layers.cu": {"open_mail", "layers<8, 12>", "layers<8, 8>", "layers<16, 12>", "layers<16, 8>"}})
	model := stack{FirstHeads: d.headsOf(0), Layers: int32(d.Layers), Hidden: int32(d.Hidden), MLP: int32(d.MLP)}
	for layer := range d.Layers {
		to, h := &model.Layer[layer], d.headsOf(layer)
		to.QKV, to.Out = d.weight(layer, checkpoint.QKV), d.weight(layer, checkpoint.AttentionOut)
		to.GateUp, to.Down = d.weight(layer, checkpoint.GateUp), d.weight(layer, checkpoint.Down)
		to.AttentionGains, to.MLPGains = d.weight(layer, checkpoint.AttentionGains), d.weight(layer, checkpoint.MLPGains)
		to.QueryGains, to.KeyGains = h.QueryGains, h.KeyGains
	}
	lastX := d.Layers * (2*d.Hidden + qkvWidth(d.Config) + d.Heads*splitsFloats + d.MLP)
	mail := e.Scratch("mail", device.F32, lastX+d.Hidden)
	return append([]stage{
		{"embed", device.Launch{Function: functions["open_mail"], Grid: device.Dim(d.sms), Block: device.Dim(threads),
			Args: []any{d.weight(0, checkpoint.Embedding), d.token, d.Hidden, mail, mail.Count()}}},
		{"layers", device.Launch{Function: functions[fmt.Sprintf("layers<%d, %d>", d.lanesOfKey(), d.ring)],
			Grid: device.Dim(d.sms), Block: device.Dim(threads + producerThreads), Shared: persistentShared(d.Config, d.sms, d.ring), Cooperative: true,
			Args: []any{model, d.pace, mostTiles(d.Config, d.sms), d.position, mail}}},
	}, d.choose(mail.At(lastX))...)
}
