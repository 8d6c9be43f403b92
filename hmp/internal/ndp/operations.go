package ndp

import (
	"context"
	"path/filepath"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
)

// Operations returns the rows of the catalogue for joining, leaving and syncing. m may be nil if they are never run.
func Operations(m *Mesh) []op.Operation {
	return []op.Operation{
		op.Direct(op.Spec{
			Name: "mesh_invite", Title: "Invite another machine", Toolset: op.Mesh, Role: access.Vote, NeedsPerson: true, OpenWorld: true,
			Description: "Make a single-use code that lets another machine into this mesh. The node starts listening beyond loopback.",
		}, m.invite),
		op.Direct(op.Spec{
			Name: "mesh_join", Title: "Join a mesh", Toolset: op.Mesh, Role: access.Vote, NeedsPerson: true, OpenWorld: true, Destructive: true,
			Description: "Move this home into the inviter's mesh. All that it holds stays, and nothing older is shared unless you ask.",
		}, m.join),
		op.Direct(op.Spec{
			Name: "mesh_leave", Title: "Leave the mesh", Toolset: op.Mesh, Role: access.Vote, NeedsPerson: true, OpenWorld: true, Destructive: true,
			Description: "Take this home out of its mesh and into a new one of its own. Both sides keep what they hold.",
		}, m.leave),
		op.Direct(op.Spec{
			Name: "mesh_refound", Title: "Found the mesh anew", Toolset: op.Mesh, Role: access.Admin, NeedsPerson: true, OpenWorld: true, Destructive: true,
			Description: "Move this home to a new mesh in which this agent holds the only seat, and share its statements there. It is for a roll that can no longer decide; other machines need a new invitation.",
		}, m.refound),
		op.Direct(op.Spec{
			Name: "sync_folder", Title: "Sync through a folder", Toolset: op.Mesh, Role: access.Admin, NeedsPerson: true, OpenWorld: true, Idempotent: true,
			Description: "Exchange encrypted packs of records with other members through a shared folder, once.",
		}, m.syncFolderOnce),
	}
}

type folderInput struct {
	Folder string `json:"folder" jsonschema:"minLength=1" jsonschema_description:"An absolute path on the node's machine."`
}

func (m *Mesh) syncFolderOnce(call *op.Call, in folderInput) (cogsync.FolderReport, error) {
	if !call.Caller.Local {
		return cogsync.FolderReport{}, fault.New(fault.Forbidden, "only a caller on the node's own machine may name a folder")
	}
	if err := m.meetHome(); err != nil {
		return cogsync.FolderReport{}, err
	}
	return m.syncFolder(call.Context, in.Folder)
}

func (m *Mesh) syncFolder(ctx context.Context, folder string) (cogsync.FolderReport, error) {
	// A missing folder is most likely a drive that is not mounted, so it is not made.
	if info, err := m.options.FS.Stat(folder); err != nil || !info.IsDir() || !filepath.IsAbs(folder) {
		return cogsync.FolderReport{}, fault.Field("folder", "%.200q is not the absolute path of a folder that exists", folder)
	}
	report, err := m.engine.SyncFolder(ctx, m.options.FS, folder)
	if err != nil || !report.Heard {
		return report, err
	}
	return report, m.view(func(tx *ledger.Tx) error {
		if !tx.Restored() { // the folder may have been put back as it was too
			m.noteHeard()
		}
		return nil
	})
}
