package devices

import (
	"math"
	"slices"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
)

// guard rewrites a selector so that each condition which reads a name is false for a device that lacks it.
// One guard before the whole would turn away a device that passes by the other side of an ||.
// It returns the expression as it is if it cannot be rewritten.
func guard(expression, name string) string {
	// With no macros, has() and cel.bind() stay the calls that they look like, and are written back as such.
	reader, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
	if err != nil {
		return expression
	}
	parsed, mistakes := reader.Parse(common.NewTextSource(expression))
	if len(mistakes.GetErrors()) > 0 {
		return expression
	}
	guarded, err := parser.Unparse(guardConditions(parsed.Expr(), name), parsed.SourceInfo(), parser.WrapOnColumn(math.MaxInt32))
	if err != nil {
		return expression
	}
	return guarded
}

// expressionFactory makes nodes that are only ever written back as text, and so need no IDs.
var expressionFactory = ast.NewExprFactory()

func guardConditions(e ast.Expr, name string) ast.Expr {
	call := e.AsCall()
	switch function, args := call.FunctionName(), call.Args(); {
	case function == operators.LogicalAnd || function == operators.LogicalOr:
		return expressionFactory.NewCall(0, function, guardConditions(args[0], name), guardConditions(args[1], name))
	case function == "bind" && len(args) == 3 && len(presenceTests(args[1], name)) == 0:
		return expressionFactory.NewMemberCall(0, function, call.Target(), args[0], args[1], guardConditions(args[2], name))
	case function == operators.Has, function == operators.LogicalNot && args[0].AsCall().FunctionName() == operators.Has:
		return e
	case function == "bind" && len(args) == 3:
		// The body knows the value only by the name that it is bound to.
		return withTests(presenceTests(args[1], name), e)
	}
	return withTests(presenceTests(e, name), e)
}

func withTests(tests []ast.Expr, e ast.Expr) ast.Expr {
	for _, test := range slices.Backward(tests) {
		e = expressionFactory.NewCall(0, operators.LogicalAnd, test, e)
	}
	return e
}

// presenceTests returns a test for each place where an expression reads a name, as x.name or as x["name"].
func presenceTests(e ast.Expr, name string) (tests []ast.Expr) {
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) {
		switch call := part.AsCall(); {
		case part.Kind() == ast.SelectKind && part.AsSelect().FieldName() == name:
			tests = append(tests, expressionFactory.NewCall(0, operators.Has, part))
		case call.FunctionName() == operators.Index && call.Args()[1].AsLiteral() == types.String(name):
			tests = append(tests, expressionFactory.NewCall(0, operators.In, call.Args()[1], call.Args()[0]))
		}
	}))
	return tests
}
