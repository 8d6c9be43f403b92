package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/bridge/internal/child"
	"github.com/meshbridge/meshbridge/bridge/internal/mapping"
	"github.com/meshbridge/meshbridge/bridge/internal/mcpcall"
	"github.com/meshbridge/meshbridge/bridge/internal/outside"
)

func (j *job) environment() (variables []string, err error) {
	for _, name := range j.Source.PassEnv {
		if value, set := os.LookupEnv(name); set {
			variables = append(variables, name+"="+value)
		}
	}
	for name, text := range j.Source.Env {
		value, err := j.secrets.Expand(text)
		if err != nil {
			return nil, err
		}
		variables = append(variables, name+"="+value)
	}
	return variables, nil
}

func (j *job) start(ctx context.Context) (*child.Process, error) {
	environment, err := j.environment()
	words := slices.Clone(j.Source.Run)
	switch {
	case err != nil:
		return nil, err
	case words[0] == "meshbridge": // wherever it has been installed
		words[0], err = os.Executable()
	case filepath.Base(words[0]) != words[0]:
		words[0] = j.secrets.Path(words[0])
	}
	var process *child.Process
	if err == nil {
		process, err = child.Start(ctx, words, environment, j.runner.options.Home)
	}
	return process, outside.Because("the program could not be started", err)
}

// died explains the end of a program that has exited, or returns nil if that was a success.
func died(process *child.Process) error {
	err := process.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return outside.Because(fmt.Sprintf("the program ended with %v", exit), errors.New(process.Complaints()))
	}
	return outside.Because("the program failed", err)
}

func (j *job) runCommand(ctx context.Context) ([]byte, error) {
	process, err := j.start(ctx)
	if err != nil {
		return nil, err
	}
	defer process.Stop()
	process.Input.Close()
	output, err := outside.ReadAll(process.Output, j.MaxSize)
	if err != nil {
		return nil, outside.Because("the program's output could not be read", err)
	}
	return output, died(process)
}

func (j *job) fetch(ctx context.Context) ([]byte, error) {
	target, err := j.secrets.Resolve(j.Source.Endpoint)
	if err != nil {
		return nil, err
	}
	body, err := j.secrets.Expand(j.Source.Body)
	if err != nil {
		return nil, err
	}
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(j.Source.Method, method), target.URL.String(), strings.NewReader(body))
	if err != nil {
		return nil, outside.Because("the request is not valid", err)
	}
	request.Header.Set("User-Agent", "meshbridge/"+j.runner.options.Version)
	if body != "" {
		request.Header.Set("Content-Type", "application/json") // unless headers has another
	}
	client := target.Client(nil)
	defer client.Close()
	response, err := client.Do(request)
	if err != nil {
		return nil, outside.Because("the server could not be reached", err)
	}
	defer response.Body.Close()
	if err := outside.Refusal(response); err != nil {
		return nil, err
	}
	content, err := outside.ReadAll(response.Body, j.MaxSize)
	return content, outside.Because("the answer did not arrive whole", err)
}

func (j *job) callTool(ctx context.Context) ([]byte, error) {
	arguments, err := j.expandAll(j.Source.Arguments)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// The list of tools comes too, and a result as both text and structure.
	const greeting = 4 << 20
	meter := &outside.Meter{Limit: j.MaxSize, Allowance: 2*j.MaxSize + greeting, Stop: stop}
	call, reach := mcpcall.ToolCall{Tool: j.Source.Tool, Arguments: arguments.(map[string]any), Version: j.runner.options.Version}, j.callByHTTP
	if j.Source.Run != nil {
		reach = j.callByStdio
	}
	result, err := reach(ctx, call, meter)
	if refusal, ok := errors.AsType[*mcpcall.ToolError](err); ok {
		return nil, outside.Because("the tool reported an error", refusal)
	} else if err != nil {
		return nil, cmp.Or(context.Cause(ctx), outside.Because("the MCP call failed", err))
	}
	content := []byte(result.Text)
	if result.Structured != nil && cmp.Or(j.Publish.Format, mapping.JSON) == mapping.JSON {
		content = result.Structured
	}
	if int64(len(content)) > j.MaxSize {
		return nil, outside.TooLarge(j.MaxSize)
	}
	return content, nil
}

func (j *job) callByHTTP(ctx context.Context, call mcpcall.ToolCall, meter *outside.Meter) (mcpcall.ToolResult, error) {
	target, err := j.secrets.Resolve(j.Source.Endpoint)
	if err != nil {
		return mcpcall.ToolResult{}, err
	}
	client := target.Client(meter)
	defer client.Close()
	return call.OverHTTP(ctx, target.URL.String(), client.Client)
}

func (j *job) callByStdio(ctx context.Context, call mcpcall.ToolCall, meter *outside.Meter) (mcpcall.ToolResult, error) {
	process, err := j.start(ctx)
	if err != nil {
		return mcpcall.ToolResult{}, err
	}
	defer process.Stop()
	result, err := call.OverStdio(ctx, meter.Count(process.Output), process.Input)
	// With its input closed, a server has a moment to tidy up, or to be found dead.
	select {
	case <-process.Ended():
		if _, refused := errors.AsType[*mcpcall.ToolError](err); err != nil && !refused {
			err = cmp.Or(died(process), err)
		}
	case <-time.After(time.Second):
	}
	return result, err
}

// expandAll returns a copy of a JSON value with the secrets put into its strings.
func (j *job) expandAll(value any) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return j.secrets.Expand(outside.Text(value))
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], err = j.expandAll(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		members := map[string]any{}
		for key, member := range value {
			if members[key], err = j.expandAll(member); err != nil {
				return nil, err
			}
		}
		return members, nil
	}
	return value, nil
}
