import { Fragment } from "preact";

import { classes, percent } from "../format.js";
import type { Decision, Term } from "../model.js";
import { useTools } from "./context.js";
import { NodeName, Truth } from "./controls.js";
import { Icon } from "./icon.js";

/** These rules always have a column. Any other gets one when it refuses a node. */
const usualRules = ["TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread", "InterPodAffinity"];

export function VerdictGrid({ decision: { nodes = [], nodeCount, focus, node: chosen } }: { decision: Decision }) {
  const { app, t } = useTools();
  if (nodes.length === 0) return null;
  const rules = [...new Set([...usualRules, ...nodes.flatMap(({ reasons = [] }) => reasons.map((reason) => reason.predicate))])];
  return (
    <section>
      <h3>{t.filters}</h3>
      <div class="grid-frame">
        <table class="grid">
          <thead>
            <tr>
              <th scope="col">{t.node}</th>
              {rules.map((rule) => <th key={rule} scope="col" title={rule}>{t.rules[rule] ?? rule}</th>)}
            </tr>
          </thead>
          <tbody>
            {nodes.map(({ name, reasons = [] }, place) => (
              // Most cells stay as they are when the nodes change places, so a row is its place, not its node.
              <tr key={place} class={classes(name === focus && "focus")}>
                <th scope="row">
                  <button aria-current={name === focus} title={name} onClick={() => { app.selectNode(name); }}>
                    {name === chosen && <Icon name="star" label={t.standing.chosen} />}
                    <NodeName name={name} />
                  </button>
                </th>
                {rules.map((rule) => {
                  const failures = reasons.filter((reason) => reason.predicate === rule);
                  const [first] = failures;
                  const detail = failures.map((reason) => reason.detail).join("\n");
                  return (
                    <td key={rule}>
                      {first ? (
                        <button class="refusal" title={detail} aria-label={`${name}: ${detail}`} onClick={() => { app.selectNode(name); app.reveal(first.place); }}>
                          <Icon name="cross" />
                        </button>
                      ) : (
                        <Truth met />
                      )}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {nodeCount > nodes.length && <p class="muted">{t.nearest(nodes.length, nodeCount)}</p>}
    </section>
  );
}

export function Terms({ decision: { terms, focus } }: { decision: Decision }) {
  const { t } = useTools();
  if (!terms || focus === undefined) return null;
  return (
    <section>
      <h3>
        {t.termsOn} <span class="mono">{focus}</span>
      </h3>
      <ul class="terms">{terms.map((term, i) => <TermItem key={i} term={term} />)}</ul>
    </section>
  );
}

function TermItem({ term: { topic, number, operator, text, actual, met, weight, place, terms = [] } }: { term: Term }) {
  const { app, t } = useTools();
  const content = (
    <>
      {topic === "preferred" ? <Icon name="scale" /> : <Truth met={met} />}
      <span>
        {number !== undefined && <strong>{t.topics.term} {number} </strong>}
        {topic && (topic !== "term" || number === undefined) && <strong>{t.topics[topic]} </strong>}
        {text && <code>{text} </code>}
        {operator && terms.length > 1 && <span class="operator" title={t.operators[operator]}>{operator}</span>}
        {weight !== undefined && <span class="operator">{t.weight(weight)}</span>}
        {actual && <span class="actual">{actual}</span>}
      </span>
    </>
  );
  return (
    <li>
      {place ? <button class="term" title={t.showYAML} onClick={() => { app.reveal(place); }}>{content}</button> : <div class="term">{content}</div>}
      {terms.length > 0 && <ul>{terms.map((term, i) => <TermItem key={i} term={term} />)}</ul>}
    </li>
  );
}

const scoredRows = 8;

export function Scores({ decision: { nodes = [], node: chosen } }: { decision: Decision }) {
  const { app, t } = useTools();
  const scored = nodes.filter((node) => node.scores).filter((node, i) => i < scoredRows || node.named);
  if (scored.length === 0) return null;
  const top = Math.max(...scored.map((node) => node.total ?? 0));
  const scoresOf = (scorer: string) => scored.map((node) => node.scores?.[scorer] ?? 0);
  const varies = (scorer: string) => new Set(scoresOf(scorer)).size > 1;
  // What is the same everywhere goes first, so that the bars differ at their ends.
  const scorers = [...new Set(scored.flatMap((node) => Object.keys(node.scores ?? {})))]
    .filter((scorer) => scoresOf(scorer).some((score) => score > 0))
    .sort((a, b) => Number(varies(a)) - Number(varies(b)));
  const hue = (scorer: string) => `hue-${scorers.indexOf(scorer)}`;
  const letter = (scorer: string) => String.fromCharCode(65 + scorers.indexOf(scorer));
  return (
    <section>
      <h3>{t.scores}</h3>
      <div class="scores">
        {scored.map(({ name, scores = {}, total = 0 }) => (
          <Fragment key={name}>
            <button title={name} onClick={() => { app.selectNode(name); }}>
              {name === chosen && <Icon name="star" label={t.standing.chosen} />}
              <NodeName name={name} />
            </button>
            <span class="stack" role="img" aria-label={scorers.map((scorer) => `${scorer} ${scores[scorer] ?? 0}`).join(", ")}>
              {scorers.filter((scorer) => scores[scorer]).map((scorer) => (
                <span key={scorer} class={hue(scorer)} style={{ width: percent(scores[scorer] ?? 0, top) }} title={`${scorer}: ${scores[scorer] ?? 0}`}>
                  {(scores[scorer] ?? 0) > top / 25 && letter(scorer)}
                </span>
              ))}
            </span>
            <strong>{total}</strong>
          </Fragment>
        ))}
      </div>
      <ul class="legend">
        {scorers.map((scorer) => (
          <li key={scorer} class={classes(!varies(scorer) && "muted")}>
            <span class={`key ${hue(scorer)}`}>{letter(scorer)}</span>
            <span>{scorer}</span>
            <span class="mono">{varies(scorer) ? `${Math.min(...scoresOf(scorer))}–${Math.max(...scoresOf(scorer))}` : scoresOf(scorer)[0]}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
