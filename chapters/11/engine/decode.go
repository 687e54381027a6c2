package engine

import (
	"fmt"
	"slices"

	"cudatour/chapters/11/engine/internal/checkpoint"
	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/kernel"
)

// The sizes of handover.cuh, splits.cuh, attention.cuh and tokens.cu.
const (
	threads         = 512
	splits          = 4
	splitsFloats    = splits * (1 + checkpoint.MaxHeadDim)
	attentionShared = 10 << 10
	samplerThreads  = 1024
	rowThreads      = 256
)

// network is a model on a device, with the state of one text.
type network struct {
	checkpoint.Config
	weight func(layer int, name string) device.Address
	// keys and values are [layer][KV head][capacity][dim], and turns has a row for each of those places.
	keys, values, turns device.Buffer
	// A step reads token, which belongs at position. It writes logits and next, and adds 1 to position.
	token, position, logits, next device.Buffer
}

// heads is struct Heads of rope.cuh.
type heads struct {
	Turns, QueryGains, KeyGains, KeyCache, ValueCache device.Address
	Queries, Keys, Dim, Capacity                      int32
	Epsilon                                           float32
	_                                                 int32
}

func (n *network) headsOf(layer int) heads {
	first := layer * n.keys.Count() / n.Layers
	h := heads{Turns: n.turns.Address, KeyCache: n.keys.At(first), ValueCache: n.values.At(first),
		Queries: int32(n.Heads), Keys: int32(n.KVHeads), Dim: int32(n.HeadDim), Capacity: int32(n.keys.Dims[2]), Epsilon: float32(n.Epsilon)}
	if n.NormsHeads {
		h.QueryGains, h.KeyGains = n.weight(layer, checkpoint.QueryGains), n.weight(layer, checkpoint.KeyGains)
	}
	return h
}

func qkvWidth(c checkpoint.Config) int { return (c.Heads + 2*c.KVHeads) * c.HeadDim }

// widest is the longest vector that a product multiplies.
func widest(c checkpoint.Config) int {
	width := max(c.Hidden, c.Heads*c.HeadDim)
	for layer := range c.Layers {
		if c.Routed(layer) {
			width = max(width, c.Active*c.ExpertWidth)
		} else {
			width = max(width, c.MLP)
		}
	}
	return width
}

func checkFit(c checkpoint.Config, card device.Info) error {
	if most := (card.SharedPerBlock - 1<<10) / device.F32.Size(); widest(c) > most {
		return diag.Missingf("the model multiplies vectors of %d values, and the shared memory of %s holds %d", widest(c), card.Arch, most)
	}
	return nil
}

// dense is struct Dense of dense.cuh.
type dense struct {
	Weights          device.Address
	Outputs, Columns int32
}

// stage is one launch of a step.
type stage struct {
	name   string
	launch device.Launch
}

// decoder makes the launches that take one token through a network.
type decoder struct {
	*network
	schedule
	sampling                         Sampling
	sms, shared                      int
	functions                        map[string]device.Function
	x, qkv, attention, inner, scores device.Buffer
	routes                           device.Buffer
}

func newDecoder(e *kernel.Env, n *network, s schedule, sampling Sampling) *decoder {
	e.Check(checkFit(n.Config, e.Device.Info()))
	d := &decoder{network: n, schedule: s, sampling: sampling, sms: e.Device.Info().SMs, shared: widest(n.Config) * device.F32.Size()}
	d.functions = load(e, map[string][]string{
		"products.cu":  {"project", "attention_out", "gate_up", "down", "route", "experts_gate_up", "experts_down"},
		"attention.cu": {"attend<8>", "attend<16>"},
		"tokens.cu":    {"embed", "sample"},
	})
	d.x, d.qkv = e.Scratch("x", device.F32, n.Hidden), e.Scratch("token's qkv", device.F32, qkvWidth(n.Config))
	d.attention, d.inner = e.Scratch("splits", device.F32, n.Heads, splitsFloats), e.Scratch("inner", device.F32, widest(n.Config))
	if n.Experts > 0 {
		d.scores, d.routes = e.Scratch("scores", device.F32, n.Experts), e.Scratch("routes", device.I32, n.Active, 2)
	}
	return d
}

// stages lists a whole step.
func (d *decoder) stages(e *kernel.Env) []stage {
	if d.persistent() {
		return d.persistentStages(e)
	}
	all := []stage{{"embed", d.embed(d.token, d.x)}}
	for layer := range d.Layers {
		all = slices.Concat(all, d.attend(layer), d.mlp(layer))
	}
	return append(all, d.choose(d.x.Address)...)
}

func (d *decoder) embed(tokens, x device.Buffer) device.Launch {
	return device.Launch{Function: d.functions["embed"], Grid: device.Dim(tokens.Count()), Block: device.Dim(threads),
		Args: []any{d.weight(0, checkpoint.Embedding), tokens, d.Hidden, x}}
}

// lanesOfKey is attention.cuh's LANES.
func (d *decoder) lanesOfKey() int {
	if d.HeadDim > 64 {
		return 16
	}
	return 8
}

func (d *decoder) attend(layer int) []stage {
	function := fmt.Sprintf("attend<%d>", d.lanesOfKey())
	return []stage{
		{"qkv", d.gemv("project", d.matrix(layer, checkpoint.QKV, d.qkv.Count(), d.Hidden), d.ahead,
			d.x, d.weight(layer, checkpoint.AttentionGains), float32(d.Epsilon), d.qkv)},
		{"attention", d.launch(function, d.Heads*splits, max(d.shared-attentionShared, 0), d.headsOf(layer), d.qkv, d.position, d.attention)},
		{"out", d.gemv("attention_out", d.matrix(layer, checkpoint.AttentionOut, d.Hidden, d.Heads*d.HeadDim), d.ahead, d.attention, d.HeadDim, d.x)},
	}
}

func (d *decoder) mlp(layer int) []stage {
	gains, epsilon := d.weight(layer, checkpoint.MLPGains), float32(d.Epsilon)
	if !d.Routed(layer) {
		return []stage{
			{"gate, up", d.gemv("gate_up", d.matrix(layer, checkpoint.GateUp, d.MLP, d.Hidden), d.ahead, d.x, gains, epsilon, d.inner)},
			{"down", d.gemv("down", d.matrix(layer, checkpoint.Down, d.Hidden, d.MLP), d.ahead, d.inner, d.x)},
		}
	}
	width, renormalise := d.Active*d.ExpertWidth, 0
	if d.Renormalise {
		renormalise = 1
	}
	return []stage{
		{"router", d.gemv("project", d.matrix(layer, checkpoint.Router, d.Experts, d.Hidden), d.ahead, d.x, gains, epsilon, d.scores)},
		{"route", d.launch("route", 1, 0, d.scores, d.Experts, d.Active, renormalise, d.routes)},
		{"gate, up", d.gemv("experts_gate_up", d.matrix(layer, checkpoint.GateUp, width, d.Hidden), d.routes, d.ExpertWidth, d.x, gains, epsilon, d.inner)},
		{"down", d.gemv("experts_down", d.matrix(layer, checkpoint.Down, d.Hidden, width), d.routes, d.ExpertWidth, d.inner, d.x)},
	}
}

// choose goes from a token's last hidden state to the next token.
func (d *decoder) choose(x device.Address) []stage {
	sample := d.launch("sample", 1, 0, d.logits, d.Vocabulary, float32(d.sampling.Temperature), float32(d.sampling.TopP), d.sampling.Seed, d.position, d.next)
	sample.Block = device.Dim(samplerThreads)
	return []stage{
		{"logits", d.gemv("project", d.matrix(0, d.Output(), d.Vocabulary, d.Hidden), d.ahead, x, d.weight(0, checkpoint.FinalGains), float32(d.Epsilon), d.logits)},
		{"sample", sample},
	}
}

func (d *decoder) matrix(layer int, name string, outputs, columns int) dense {
	return dense{d.weight(layer, name), int32(outputs), int32(columns)}
}

// gemv gives all products the same shared memory, since an SM must empty before it divides that from its L1 anew.
func (d *decoder) gemv(function string, args ...any) device.Launch {
	return d.launch(function, d.blocksPerSM*d.sms, d.shared, args...)
}

func (d *decoder) launch(function string, blocks, shared int, args ...any) device.Launch {
	return device.Launch{Function: d.functions[function], Grid: device.Dim(blocks), Block: device.Dim(threads), Shared: shared, Overlaps: d.overlaps, Args: args}
}
