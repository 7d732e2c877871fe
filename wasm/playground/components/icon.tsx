const paths = {
  play: "M5 3l8 5-8 5z",
  pause: "M5 3v10M11 3v10",
  next: "M3 3.5l7 4.5-7 4.5zM13 3v10",
  stop: "M4 4h8v8H4z",
  undo: "M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 010 7H6",
  reset: "M2.7 9a5.4 5.4 0 101.2-4.5L2.5 6M2.5 2.5V6H6",
  check: "M3 8.5l3.3 3.3L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  circle: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11z",
  star: "M8 2l1.8 3.9 4.2.5-3.1 2.9.8 4.2L8 11.4l-3.7 2.1.8-4.2L2 6.4l4.2-.5z",
  ban: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM4.2 4.2l7.6 7.6",
  power: "M8 2v6M4.8 4.2a5.2 5.2 0 106.4 0",
  tag: "M2.5 2.5h5l6 6-5 5-6-6zM5.5 5.5h.01",
  shield: "M8 2l5 1.8V8c0 3-2.2 5-5 6-2.8-1-5-3-5-6V3.8z",
  timer: "M8 4a5 5 0 100 10A5 5 0 008 4zM8 6.5V9l1.6 1M6.5 1.5h3",
  hourglass: "M4 2h8M4 14h8M5 2c0 4 6 8 6 12M11 2c0 4-6 8-6 12",
  warning: "M8 2.3l6.2 11H1.8zM8 6.5v3M8 11.4h.01",
  bolt: "M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z",
  link: "M6.8 9.2a3 3 0 004.2 0l2-2A3 3 0 008.8 3l-.6.6M9.2 6.8a3 3 0 00-4.2 0l-2 2A3 3 0 007.2 13l.6-.6",
  open: "M2 4v9h12V5.5H8L6.5 3H2z",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  theme: "M13.3 9.5A5.6 5.6 0 016.5 2.7a5.6 5.6 0 106.8 6.8z",
  book: "M8 4c-1.5-1.2-4-1.3-6-.8v9.3c2-.5 4.5-.4 6 .8 1.5-1.2 4-1.3 6-.8V3.2c-2-.5-4.5-.4-6 .8zv9.3",
  grid: "M2.5 2.5h4.3v4.3H2.5zM9.2 2.5h4.3v4.3H9.2zM2.5 9.2h4.3v4.3H2.5zM9.2 9.2h4.3v4.3H9.2z",
  code: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  terminal: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  redo: "M10.5 3l3 3-3 3M13.5 6H6a3.5 3.5 0 000 7h4",
  stack: "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  sliders: "M2.5 4.5h11M2.5 11.5h11M6 2.5v4M10.5 9.5v4",
  pencil: "M3 13l.6-3L11 2.6 13.4 5 6 12.4z",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.7 9h6.6l.7-9",
  moved: "M2.5 8h11M9.5 4l4 4-4 4",
  scale: "M3 13.5V8M8 13.5v-11M13 13.5v-8",
};

export type IconName = keyof typeof paths;

/** With a label it is an image. Without, it is decoration. */
export function Icon({ name, label }: { name: IconName; label?: string }) {
  const meaning = label === undefined ? ({ "aria-hidden": true } as const) : ({ role: "img", "aria-label": label } as const);
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" {...meaning}>
      <path d={paths[name]} />
    </svg>
  );
}
