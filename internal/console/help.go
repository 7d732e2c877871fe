package console

import (
	"fmt"
	"strings"

	"github.com/podfit/podfit/internal/console/shell"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/internal/lessons"
)

const podfitUsage = `  podfit explain [POD…] [-o json]    why a pod is Pending or where it would go, node by node
  podfit fail node|zone NAME…        make kubelets stop answering
  podfit recover node|zone NAME…     bring them back
  podfit memory [POD [QUANTITY]]     set what a pod really uses, or list it
  podfit finish POD [EXIT-CODE]      make a pod's containers exit
  podfit lesson [goal|hint|check|solution]
`

// helpText is what help prints before podfit's own commands and after them.
type helpText struct{ before, podfit, after, usage string }

func (s *Session) helpText() helpText {
	if s.language == lessons.Spanish {
		return helpText{`Esto es una shell sobre un clúster simulado. Los archivos que escribas viven en memoria.

  kubectl, k                         como kubectl 1.34; «kubectl help» enumera los comandos
  sleep 300                          adelanta el reloj, al instante
`, `  podfit explain [POD…] [-o json]    por qué un pod está Pending o adónde iría, nodo a nodo
  podfit fail node|zone NOMBRE…      hace que los kubelets dejen de responder
  podfit recover node|zone NOMBRE…   los recupera
  podfit memory [POD [CANTIDAD]]     fija lo que un pod usa de verdad, o lo muestra
  podfit finish POD [CÓDIGO]         hace que terminen los contenedores de un pod
  podfit lesson [goal|hint|check|solution]
`, `  edit ARCHIVO                       abre el editor

Las tuberías, los heredocs, los bucles, las variables y & funcionan como en bash. Todos los comandos:
`, "Uso:\n"}
	}
	return helpText{`This is a shell on a simulated cluster. Files that you write live in memory.

  kubectl, k                         as kubectl 1.34; "kubectl help" lists the commands
  sleep 300                          move the clock, at once
`, podfitUsage, `  edit FILE                          open the editor

Pipes, heredocs, loops, variables and & work as in bash. All the commands:
`, "Usage:\n"}
}

func (s *Session) help(p *shell.Process) int {
	text := s.helpText()
	fmt.Fprint(p.Stdout, text.before+text.podfit+text.after)
	fmt.Fprintln(p.Stdout, words.Wrap(strings.Join(s.shell.Commands(), " "), 77, "  ", "  "))
	return 0
}
