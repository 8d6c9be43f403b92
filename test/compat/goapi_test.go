package compat_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// goAPI lists what other programs can use of the module in a folder, as the compiler sees it.
func goAPI(t *testing.T, dir string) []string {
	t.Helper()
	exports, public := map[string]string{}, []string{}
	a := &api{module: strings.TrimSpace(output(t, dir, "go", "list", "-m")), aliases: map[*types.TypeName]string{}}
	for path := range strings.FieldsSeq(output(t, dir, "go", "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")) {
		if !isInternal(path) {
			public = append(public, path)
		}
	}
	for _, line := range linesOf(output(t, dir, "go", append([]string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...)) {
		path, file, _ := strings.Cut(line, " ")
		exports[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var objects []types.Object
	for _, path := range public {
		imported, err := compiled.Import(path)
		check(t, err)
		for _, name := range imported.Scope().Names() {
			if token.IsExported(name) {
				objects = append(objects, imported.Scope().Lookup(name))
			}
		}
	}
	for _, object := range objects {
		a.noteAlias(object)
	}
	for _, object := range objects {
		a.describe(object)
	}
	return a.facts
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// An api names each type as a user would, so that moving or renaming an internal one changes no fact.
type api struct {
	module string
	// aliases holds the public names of hidden types.
	aliases map[*types.TypeName]string
	// within lists the hidden types that are being described, since one may refer to itself.
	within []*types.TypeName
	facts  []string
}

func (a *api) fact(format string, values ...any) {
	a.facts = append(a.facts, "go "+fmt.Sprintf(format, values...))
}

func (a *api) name(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path(), a.module+"/") + "." + object.Name()
}

func (a *api) hidden(name *types.TypeName) bool {
	return name.Pkg() != nil && (!name.Exported() || isInternal(name.Pkg().Path()))
}

func (a *api) noteAlias(object types.Object) {
	if _, isType := object.(*types.TypeName); isType {
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && a.hidden(named.Obj()) && a.aliases[named.Obj()] == "" {
			a.aliases[named.Obj()] = a.name(object)
		}
	}
}

func (a *api) describe(object types.Object) {
	path := a.name(object)
	switch object := object.(type) {
	case *types.Const:
		a.fact("%s const %s = %s", path, a.spell(path, object.Type()), object.Val().ExactString())
	case *types.Var:
		a.fact("%s var %s", path, a.spell(path, object.Type()))
	case *types.Func:
		a.fact("%s %s", path, a.spell(path, object.Type()))
	case *types.TypeName:
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && (named.Obj() == object || a.aliases[named.Obj()] == path) {
			a.describeType(path, named)
		} else {
			a.fact("%s type = %s", path, a.spell(path, object.Type()))
		}
	}
}

func (a *api) describeType(path string, named *types.Named) {
	if fields, isStruct := named.Underlying().(*types.Struct); isStruct {
		a.fact("%s type%s struct", path, a.parameters(path, named.TypeParams()))
		a.describeFields(path, fields)
		if types.Comparable(named) {
			a.fact("%s comparable", path)
		}
	} else { // an interface's methods share this line, so adding one changes it
		a.fact("%s type%s %s", path, a.parameters(path, named.TypeParams()), a.spell(path, named.Underlying()))
	}
	ofValue := types.NewMethodSet(named)
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if method := selection.Obj(); method.Exported() {
			receiver, at := "pointer", path+"."+method.Name()
			if ofValue.Lookup(method.Pkg(), method.Name()) != nil {
				receiver = "value"
			}
			a.fact("%s %s method %s", at, receiver, a.spell(at, selection.Type()))
		}
	}
}

func (a *api) describeFields(path string, fields *types.Struct) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if promoted, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() && !field.Exported() {
			a.describeFields(path, promoted)
		}
		if at := path + "." + field.Name(); field.Exported() {
			a.fact("%s field %s", at, a.spell(at, field.Type()))
			if field.Embedded() {
				a.fact("%s embedded", at)
			}
			if key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); key != "" {
				a.fact("%s json %s", at, key)
			}
		}
	}
}

// spell writes a type without its parameters' names. A type that users can't name is described under the path that reaches it.
func (a *api) spell(path string, of types.Type) string {
	switch of := types.Unalias(of).(type) {
	case *types.Named:
		return a.spellNamed(path, of)
	case *types.Pointer:
		return "*" + a.spell(path, of.Elem())
	case *types.Slice:
		return "[]" + a.spell(path, of.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", of.Len(), a.spell(path, of.Elem()))
	case *types.Map:
		return "map[" + a.spell(path+".key", of.Key()) + "]" + a.spell(path, of.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[of.Dir()] + a.spell(path, of.Elem())
	case *types.Signature:
		inputs := a.spellAll(path+".in", of.Params())
		if last := len(inputs) - 1; of.Variadic() {
			inputs[last] = "..." + strings.TrimPrefix(inputs[last], "[]")
		}
		return fmt.Sprintf("func%s(%s) (%s)", a.parameters(path, of.TypeParams()), strings.Join(inputs, ", "), strings.Join(a.spellAll(path+".out", of.Results()), ", "))
	case *types.Interface:
		if !of.IsMethodSet() {
			return of.String()
		}
		var methods []string
		for method := range of.Methods() {
			methods = append(methods, method.Name()+" "+a.spell(path+"."+method.Name(), method.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	case *types.Struct:
		a.describeFields(path, of)
		return "struct"
	default:
		return of.String()
	}
}

func (a *api) spellNamed(path string, named *types.Named) string {
	switch object := named.Obj(); {
	case a.aliases[object] != "":
		return a.aliases[object]
	case !a.hidden(object) && named.TypeArgs().Len() == 0:
		return a.name(object)
	case !a.hidden(object):
		var arguments []string
		for argument := range named.TypeArgs().Types() {
			arguments = append(arguments, a.spell(path, argument))
		}
		return a.name(object) + "[" + strings.Join(arguments, ", ") + "]"
	case !slices.Contains(a.within, object):
		a.within = append(a.within, object)
		a.describeType(path, named)
		a.within = a.within[:len(a.within)-1]
	}
	return "unnamed"
}

func (a *api) spellAll(path string, tuple *types.Tuple) (spelt []string) {
	for i := range tuple.Len() {
		spelt = append(spelt, a.spell(fmt.Sprint(path, i), tuple.At(i).Type()))
	}
	return spelt
}

func (a *api) parameters(path string, list *types.TypeParamList) (spelt string) {
	for parameter := range list.TypeParams() {
		spelt += "[" + parameter.Obj().Name() + " " + a.spell(path, parameter.Constraint()) + "]"
	}
	return spelt
}
