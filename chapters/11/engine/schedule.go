package engine

import (
	"fmt"

	"cudatour/chapters/11/engine/internal/checkpoint"
	"cudatour/common/device"
)

// schedule is how a step's launches meet the card.
type schedule struct {
	blocksPerSM int
	// overlaps lets each launch start before the last has ended. It then asks the L2 for that many batches ahead.
	overlaps bool
	ahead    int
	// ring, unless it is zero, makes all the layers one kernel whose ring holds that many tiles.
	ring int
	pace pace
}

// schedules lists those that a model has on a card, likeliest first.
func schedules(c checkpoint.Config, card device.Info) []schedule {
	ring := longestRing(c, card)
	if ring == 0 {
		return launchSchedules(card)
	}
	all := []schedule{paced(ring, 2, 4), paced(ring, 3, 3), paced(ring, 2, 2), paced(ring, 8, 8)}
	if ring > shortRing {
		all = append(all, paced(shortRing, 2, 4))
	}
	return append(all, overlapped)
}

// launchSchedules lists those in which each product is a launch.
func launchSchedules(card device.Info) []schedule {
	if card.Arch.Number() < 90 {
		return []schedule{inTurn, {blocksPerSM: 1}}
	}
	return []schedule{overlapped, {blocksPerSM: 1, overlaps: true}, {blocksPerSM: 1, overlaps: true, ahead: 1}, {blocksPerSM: 1, overlaps: true, ahead: 3}, inTurn}
}

var inTurn, overlapped = schedule{blocksPerSM: 2}, schedule{blocksPerSM: 2, overlaps: true}

func paced(ring int, idle, busy uint32) schedule {
	return schedule{blocksPerSM: 2, ring: ring, pace: pace{idle, busy}}
}

func (s schedule) persistent() bool { return s.ring > 0 }

func (s schedule) String() string {
	switch {
	case s.pace.Idle < s.pace.Busy:
		return fmt.Sprintf("one kernel, ring of %d, %d to %d in flight", s.ring, s.pace.Idle, s.pace.Busy)
	case s.persistent():
		return fmt.Sprintf("one kernel, ring of %d, %d in flight", s.ring, s.pace.Busy)
	case !s.overlaps:
		return fmt.Sprintf("in turn, %d an SM", s.blocksPerSM)
	}
	return fmt.Sprintf("overlapped, %d an SM, %d ahead", s.blocksPerSM, s.ahead)
}
