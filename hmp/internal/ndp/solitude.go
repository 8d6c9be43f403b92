package ndp

import "github.com/meshbridge/meshbridge/internal/files"

// A solitude is all that tending depends on for an agent with no station and no
// sibling. The zero value means that the agent has company, or can't tell.
type solitude struct {
	charter string
	head    uint64
}

func (m *Mesh) currentSolitude() solitude {
	if m.currentStation() != nil {
		return solitude{}
	}
	if names, err := m.options.FS.List(m.cardsDir()); err != nil || len(names) != 1 || names[0] != m.options.Name+".json" {
		return solitude{}
	}
	charter, err := files.Read(m.options.FS, m.charterPath())
	if err != nil {
		return solitude{}
	}
	return solitude{charter: string(charter), head: m.ledger.Changes().Head}
}

// tender returns the work of each tick, which spares a lone agent's store while nothing changes.
func (m *Mesh) tender() func() {
	var tended solitude
	return func() {
		now := m.currentSolitude()
		if now == tended && now != (solitude{}) {
			return
		}
		err := m.tend()
		if tended = now; err != nil {
			tended = solitude{}
		}
		m.report("network", err)
	}
}
