package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/bridge/internal/login"
	"github.com/meshbridge/meshbridge/bridge/internal/setup"
	"github.com/meshbridge/meshbridge/hmp"
)

func newServiceInstallCommand(a *app) *cobra.Command {
	s := &serviceInstall{app: a, secret: presentSecret()}
	s.command = &cobra.Command{
		Use:   "install",
		Short: "Run \"meshbridge serve\" now and at each login",
		Long: "Run \"meshbridge serve\" for this agent, now and at each login, as a systemd user unit or a launchd agent.\n" +
			"It takes its settings from config.yaml. After an upgrade or an edit, run this again with the same flags.",
		Example: "  meshbridge service install\n  meshbridge --name sensor service install --port 7458\n  meshbridge service install --print",
		Args:    cobra.NoArgs,
		RunE:    a.withLoginService(s.install),
	}
	flags := s.command.Flags()
	flags.BoolVar(&s.printOnly, "print", false, "only print the service's file")
	flags.Int("port", 0, "the port, in place of the config's http.port; each agent needs its own, and 0 picks a free one")
	s.secret.declare(s.command, movedKeyUsage)
	return s.command
}

type serviceInstall struct {
	*app
	command   *cobra.Command
	secret    *secretSource
	printOnly bool
}

func (s *serviceInstall) install(ctx context.Context, service login.Service) error {
	settings, err := s.settings()
	if err != nil {
		return err
	}
	job, err := s.job()
	if err != nil {
		return err
	}
	if s.printOnly {
		return s.printFile(service, job)
	}
	if setup.IsTemporary(job.Command[0]) {
		return conflict("%s is a temporary build from \"go run\", which Go will delete; run \"go install .\" and use that", job.Command[0])
	}
	state, err := service.State(ctx)
	if err != nil {
		return err
	}
	if err := s.checkWayIsClear(ctx, settings.HTTP, state); err != nil {
		return err
	}
	if err := s.agent.Prepare(); err != nil { // launchd opens the log, and makes no folder for it
		return err
	}
	if err = service.Install(ctx, job); err == nil {
		err = s.awaitStart(ctx, service)
	}
	if err != nil && !state.Installed {
		_, undoing := service.Uninstall(ctx)
		return errors.Join(err, undoing)
	}
	if err != nil {
		return err
	}
	return s.printService(ctx, service)
}

// settings are those that the service will have, and so without this shell's variables.
func (s *serviceInstall) settings() (config.Config, error) {
	for _, key := range config.Keys() {
		if variable := config.Variable(key); os.Getenv(variable) != "" {
			s.note("The service does not get %s; set %s in config.yaml.", variable, key)
		}
	}
	settings, err := config.LoadHome(s.agent.Home)
	if err != nil {
		return settings, err
	}
	return settings, applyFlags(&settings, s.command, map[string]string{"port": "http.port"})
}

func (s *serviceInstall) job() (login.Job, error) {
	binary, err := setup.ThisBinary()
	if err != nil {
		return login.Job{}, err
	}
	job := login.Job{
		Command: []string{binary, "serve", "--home", s.agent.Home, "--name", s.agent.Name}, Log: s.agent.LogPath(),
		// A manager's own PATH would lack the programs that automations run.
		Environment: map[string]string{"PATH": os.Getenv("PATH")},
	}
	if port := s.command.Flag("port"); port.Changed {
		job.Command = append(job.Command, "--port", port.Value.String())
	}
	return job, s.addSecretFile(job.Environment)
}

// addSecretFile sees that the service can unlock the agent with nobody there. Only a path goes into its file.
func (s *serviceInstall) addSecretFile(environment map[string]string) error {
	encryption, err := hmp.EncryptionOf(s.place())
	if err != nil || encryption.Method == "" {
		return err
	}
	source := *s.secret
	if source.passphraseFile+source.keyFile == "" {
		source.passphraseFile, source.keyFile = os.Getenv("MESHBRIDGE_PASSPHRASE_FILE"), os.Getenv("MESHBRIDGE_KEY_FILE")
	}
	if cmp.Or(source.passphraseFile, source.keyFile, encryption.KeyFile) == "" {
		return conflict("agent %q is locked by a passphrase, which a service can't ask for; name a file that holds it with --passphrase-file, "+
			"or do without a service and run \"meshbridge%s unlock\" after each login", s.agent.Name, s.placeFlags())
	}
	for variable, given := range map[string]string{"MESHBRIDGE_PASSPHRASE_FILE": source.passphraseFile, "MESHBRIDGE_KEY_FILE": source.keyFile} {
		if given != "" {
			if environment[variable], err = s.lastingSecretFile(given); err != nil {
				return err
			}
		}
	}
	_, err = s.needSecret(&source)
	return err
}

func (s *serviceInstall) lastingSecretFile(given string) (string, error) {
	path, err := filepath.Abs(given)
	if err != nil {
		return "", err
	}
	if inside, err := filepath.Rel(s.agent.Home, path); err == nil && filepath.IsLocal(inside) {
		return "", invalid("%s is inside the home, so whoever copied the one would have the other; put it elsewhere", path)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", invalid("%s is not an ordinary file, and the service must read it at each login", path)
	}
	return path, nil
}

func (s *serviceInstall) printFile(service login.Service, job login.Job) error {
	content, err := service.Render(job)
	if err != nil {
		return err
	}
	if s.json {
		return writeValue(s.stdout, fields{"name": service.Name, "file": service.File, "content": content})
	}
	s.note("This would be %s:", service.File)
	_, err = io.WriteString(s.stdout, content)
	return err
}

// checkWayIsClear finds what would have the service fail over and over. A daemon that was started on demand just hands over.
func (s *serviceInstall) checkWayIsClear(ctx context.Context, settings config.HTTP, state login.State) error {
	info, running := s.agent.Probe(ctx)
	if running && info.URL != "" && info.PID != state.PID {
		return conflict("\"meshbridge serve\" is running for %q, as process %d; end it with \"meshbridge%s stop\" first", s.agent.Name, info.PID, s.placeFlags())
	}
	if state.PID != 0 && (info.URL == "" || strings.HasSuffix(info.URL, fmt.Sprint(":", settings.Port))) {
		settings.Port = 0 // the port is, or may be, the service's own
	}
	for _, path := range []*string{&settings.TLSCert, &settings.TLSKey} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(s.agent.Home, *path)
		}
	}
	port, err := gateway.Listen(settings)
	if err != nil {
		return conflict("the service could not listen: %v", err)
	}
	return port.Close()
}

// awaitStart returns once the service's own process answers.
func (s *serviceInstall) awaitStart(ctx context.Context, service login.Service) error {
	const patience, grace = time.Minute, 5 * time.Second
	seen := false
	for begun := time.Now(); time.Since(begun) < patience; time.Sleep(50 * time.Millisecond) {
		state, err := service.State(ctx)
		if err != nil {
			return err
		}
		if info, running := s.agent.Probe(ctx); running && info.PID == state.PID {
			return nil
		}
		if state.PID == 0 && (seen || time.Since(begun) > grace) {
			return fmt.Errorf("the service ended as it started; see %s", service.Errors)
		}
		seen = seen || state.PID != 0
	}
	return fmt.Errorf("the service has not answered in %v; see %s", patience, service.Errors)
}
