package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"cudatour/chapters/11/engine/internal/checkpoint"
	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/kernel"
)

// Sampling says how a token is chosen. The zero value takes the likeliest.
type Sampling struct {
	// Temperature divides the logits. The token is then drawn from the fewest that have TopP of the probability.
	Temperature, TopP float64
	Seed              uint64
}

// Run is a text that a model is writing.
type Run struct {
	device   device.Device
	prepared *kernel.Prepared
	prefill  *prefiller
	// advance is the prefill, and from then on step.
	advance, step kernel.Enqueue
	left          int
}

var warnings io.Writer = os.Stderr

// Start loads the model onto a device, with room for that many tokens after the prompt.
func (m *Model) Start(dev device.Device, tools kernel.Tools, prompt []int, tokens int, sampling Sampling) (*Run, error) {
	room, err := m.Room(prompt)
	if err != nil {
		return nil, err
	}
	if tokens < 1 || tokens > room {
		return nil, diag.Usagef("the model can add 1 to %d tokens to this prompt, and not %d", room, tokens)
	}
	if err := cmp.Or(checkFit(m.config, dev.Info()), m.checkMemory(dev.Info(), len(prompt)+tokens)); err != nil {
		return nil, err
	}
	var r *Run
	prepared, err := kernel.Kernel{Name: "engine", Prepare: func(e *kernel.Env) kernel.Enqueue {
		r = m.prepare(e, prompt, tokens, sampling)
		return nil
	}}.Bind(dev, tools, nil)
	if err != nil {
		return nil, err
	}
	for _, note := range prepared.Notes {
		fmt.Fprintln(warnings, "Note:", note)
	}
	r.prepared = prepared
	return r, nil
}

// checkMemory refuses what is sure not to fit, before any weight is read. It leaves out the prompt's scratch.
func (m *Model) checkMemory(card device.Info, capacity int) error {
	const gib = 1 << 30
	c, has := m.config, float64(card.Memory)
	weights := float64(m.parameters() * device.BF16.Size())
	cache := float64(capacity) * float64(2*c.Layers*c.KVHeads*c.HeadDim*device.BF16.Size()+c.HeadDim*device.F32.Size())
	switch {
	case card.Memory == 0 || weights+cache <= has: // a rehearsal's card has no size
		return nil
	case weights > has:
		return diag.Missingf("the model's weights take %.2f GiB, and the %s has %.2f", weights/gib, card.Kind, has/gib)
	}
	return diag.Missingf("the cache of %d tokens takes %.2f GiB, and the %s has %.2f beside the weights: ask for fewer tokens, or shorten the prompt",
		capacity, cache/gib, card.Kind, (has-weights)/gib)
}

func (m *Model) prepare(e *kernel.Env, prompt []int, tokens int, sampling Sampling) *Run {
	n := m.place(e, len(prompt)+tokens, len(prompt)-1)
	d, p := newDecoder(e, n, m.scheduleOn(e.Device.Info()), sampling), newPrefiller(e, n, len(prompt))
	r := &Run{device: e.Device, prefill: p, step: d.likeliestGraph(e), left: tokens}
	d.overlaps = false // the kernels of the other chapters do not take part
	r.advance = kernel.Sequence(e.Launch(d.embed(filled(e, "prompt", device.I32, floats(prompt), len(prompt)), p.x)),
		p.layers(), inOrder(e, d.choose(p.x.At((len(prompt)-1)*n.Hidden))))
	return r
}

// scheduleOn spares a real model the one kernel on the emulator, where it takes twice as long as the launches.
func (m *Model) scheduleOn(card device.Info) schedule {
	const toySized = 10e6
	if card.Kind == device.Emulator && m.parameters() > toySized {
		return launchSchedules(card)[0]
	}
	return schedules(m.config, card)[0]
}

// place copies the weights to the device, beside an empty cache for that many tokens.
func (m *Model) place(e *kernel.Env, capacity, position int) *network {
	type key struct {
		layer int
		name  string
	}
	c, addresses := m.config, map[key]device.Address{}
	for w := range c.Weights() {
		at := e.Alloc(fmt.Sprintf("%s of layer %d", w.Name, w.Layer), device.BF16, w.Dims...).Address
		if addresses[key{w.Layer, w.Name}] = at; e.OK() {
			e.Check(m.read(w, func(piece []byte) error {
				at += device.Address(len(piece))
				return e.Device.Write(at-device.Address(len(piece)), piece)
			}))
		}
	}
	token := e.Alloc("token", device.I32, 1)
	return &network{
		Config: c, weight: func(layer int, name string) device.Address { return addresses[key{layer, name}] },
		keys: e.Alloc("key cache", device.BF16, cacheDims(c, capacity)...), values: e.Alloc("value cache", device.BF16, cacheDims(c, capacity)...),
		turns: filled(e, "turns", device.F32, c.Rope.Turns(capacity, c.HeadDim), capacity, c.HeadDim),
		token: token, next: token, position: filled(e, "position", device.I32, floats([]int{position}), 1), logits: e.Alloc("logits", device.F32, c.Vocabulary),
	}
}

func cacheDims(c checkpoint.Config, capacity int) []int {
	return []int{c.Layers, c.KVHeads, capacity, c.HeadDim}
}

func filled(e *kernel.Env, name string, t device.Type, values []float64, dims ...int) device.Buffer {
	buffer := e.Alloc(name, t, dims...)
	if e.OK() {
		e.Check(e.Device.Write(buffer.Address, t.Encode(values)))
	}
	return buffer
}

func floats(ints []int) []float64 {
	values := make([]float64, len(ints))
	for i, value := range ints {
		values[i] = float64(value)
	}
	return values
}

// Next returns the next token. The first call reads the prompt, and each later one replays the graph of one step.
func (r *Run) Next() (int, error) {
	if r.left == 0 {
		return 0, errors.New("the run has made all the tokens that it was started for")
	}
	if err := r.advance(); err != nil {
		return 0, err
	}
	r.advance, r.left = r.step, r.left-1
	token, err := r.read(r.prefill.next)
	switch {
	case err != nil:
		return 0, err
	case token[0] < 0:
		r.left = 0
		return 0, diag.Usagef("the model's logits are not numbers, so its weights are damaged")
	}
	return int(token[0]), nil
}

// logits returns those from which the last token was chosen.
func (r *Run) logits() ([]float64, error) { return r.read(r.prefill.logits) }

func (r *Run) read(b device.Buffer) ([]float64, error) {
	data := make([]byte, b.Bytes())
	err := r.device.Read(data, b.Address)
	return b.Type.Decode(data), err
}

// Close frees the model's memory on the device.
func (r *Run) Close() error { return r.prepared.Close() }

// Attention is what one layer's attention was given and gave: O = softmax(Q·Kᵀ/√Dim)·V, under the causal mask.
type Attention struct {
	Heads, KVHeads, Tokens, Dim int
	// Each is [head][token][dim], and exact in BF16. Q and K have been turned by RoPE.
	// Head h of Q and O goes with head h / (Heads/KVHeads) of K and V.
	Q, K, V, O []float64
}

// Capture takes a prompt through the model as far as a layer, counted from 0.
func (m *Model) Capture(dev device.Device, tools kernel.Tools, prompt []int, layer int) (a Attention, err error) {
	if layer < 0 || layer >= m.Layers() {
		return a, diag.Usagef("there is no layer %d: the model's are 0 to %d", layer, m.Layers()-1)
	}
	shorter := *m
	shorter.config.Layers = layer + 1
	r, err := shorter.Start(dev, tools, prompt, 1, Sampling{})
	if err != nil {
		return a, err
	}
	p := r.prefill
	a = Attention{Heads: p.Heads, KVHeads: p.KVHeads, Tokens: len(prompt), Dim: p.HeadDim}
	_, err = r.Next()
	for into, from := range map[*[]float64]device.Buffer{&a.Q: p.q, &a.K: p.k, &a.V: p.v, &a.O: p.o} {
		if err == nil {
			*into, err = r.read(from)
		}
	}
	return a, cmp.Or(err, r.Close())
}
