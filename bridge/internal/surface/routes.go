package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/a2a"
	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/console"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/rest"
	"github.com/meshbridge/meshbridge/hardcore"
	"github.com/meshbridge/meshbridge/hmp"
)

// listRoutes sets up every HTTP door, with nothing listening.
func listRoutes(scratch string) error {
	const address = "http://127.0.0.1"
	node, err := hmp.Open(hmp.Options{Home: filepath.Join(scratch, "home")})
	if err != nil {
		return err
	}
	defer node.Close()
	agent, err := a2a.NewServer(node, a2a.Options{BaseURL: address})
	if err != nil {
		return err
	}
	defer agent.Close()
	board, err := hardcore.Open(hardcore.Options{Dir: filepath.Join(scratch, "board")})
	if err != nil {
		return err
	}
	defer board.Close()
	routes := gateway.Routes(node, gateway.Options{
		Page:    map[string]http.Handler{"GET /{$}": console.Page()["GET /{$}"]}, // its files are its own affair
		BaseURL: address, A2A: agent, Hooks: http.NotFoundHandler(), OIDC: config.OIDC{Issuer: address}, Logger: slog.New(slog.DiscardHandler),
	})
	listOpenAPI()
	return errors.Join(listPatterns("gateway", reflect.ValueOf(routes)), listPatterns("blackboard", reflect.ValueOf(board).Elem().FieldByName("routes")))
}

// listPatterns looks inside a ServeMux, which has no way to list its own.
func listPatterns(door string, mux reflect.Value) error {
	found := 0
	var search func(reflect.Value)
	search = func(value reflect.Value) {
		switch value.Kind() {
		case reflect.Pointer, reflect.Interface:
			search(value.Elem())
		case reflect.Slice, reflect.Map:
			for _, inner := range value.Seq2() {
				search(inner)
			}
		case reflect.Struct:
			if value.Type().String() == "http.pattern" {
				found++
				fact("route %s %s", door, value.FieldByName("str").String())
				return
			}
			for field, inner := range value.Fields() {
				if field.Name != "handler" && field.Name != "mu" {
					search(inner)
				}
			}
		}
	}
	if search(mux); found == 0 {
		return fmt.Errorf("found no patterns in the %s's ServeMux", door)
	}
	return nil
}

// listOpenAPI adds the methods and parameters, which handlers check for themselves.
func listOpenAPI() {
	answer := httptest.NewRecorder()
	rest.NewOpenAPIHandler("").ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	for path, methods := range gjson.GetBytes(answer.Body.Bytes(), "paths").ForEach {
		for method, call := range methods.ForEach {
			subject := "request " + strings.ToUpper(method.Str) + ":" + path.Str
			fact("%s answered", subject)
			for _, parameter := range call.Get("parameters").Array() {
				if name := parameter.Get("name"); name.Exists() {
					need(subject+"."+name.Str, parameter.Get("required").Bool())
				}
			}
		}
	}
}
