package engine

import (
	"slices"

	"cudatour/common/device"
	"cudatour/common/kernel"
)

func inOrder(e *kernel.Env, stages []stage) kernel.Enqueue {
	steps := make([]kernel.Enqueue, len(stages))
	for i, s := range stages {
		steps[i] = e.Launch(s.launch)
	}
	return kernel.Sequence(steps...)
}

// asGraph captures the stages once, so that a step costs the host one call.
// Drivers before CUDA 12.3 cannot capture launches that overlap. If one refuses, they run in turn.
func asGraph(e *kernel.Env, stages []stage) kernel.Enqueue {
	step := inOrder(e, stages)
	if slices.ContainsFunc(stages, func(s stage) bool { return s.launch.Overlaps }) {
		replay, err := tryToCapture(e, step)
		if err == nil {
			return replay
		}
		e.Note("the driver refused a graph of overlapping launches, so they run in turn: " + err.Error())
		step = func() error { return launchInTurn(e.Device, stages) }
	}
	var graph kernel.Graph
	graph.Add(step)
	return e.Instantiate(&graph)
}

// likeliestGraph is a step by the decoder's schedule. If the driver refuses the one kernel, the products are launches.
func (d *decoder) likeliestGraph(e *kernel.Env) kernel.Enqueue {
	if d.persistent() {
		replay, err := tryToCapture(e, inOrder(e, d.stages(e)))
		if err == nil {
			return replay
		}
		e.Note("the driver refused a kernel with a block on every SM, so each product is a launch: " + err.Error())
		d.schedule = overlapped
	}
	return asGraph(e, d.stages(e))
}

// tryToCapture returns the driver's refusal, and does not fail the Env. A device without graphs runs the step as it is.
func tryToCapture(e *kernel.Env, step kernel.Enqueue) (kernel.Enqueue, error) {
	gpu, captures := e.Device.(device.Graphing)
	if !captures || !e.OK() {
		return step, nil
	}
	graph, err := gpu.NewGraph([]device.Node{{Enqueue: step}})
	if err != nil {
		return nil, err
	}
	e.Defer(graph.Close)
	return graph.Launch, nil
}

func launchInTurn(dev device.Device, stages []stage) error {
	for _, s := range stages {
		s.launch.Overlaps = false
		if err := dev.Launch(s.launch); err != nil {
			return err
		}
	}
	return nil
}
