import { Box, type BoxProps, type DOMElement, useInput } from 'ink';
import { createContext, type ReactNode, use, useLayoutEffect, useRef } from 'react';
import type { Pane } from './panes/pane.ts';
import type { Canvas, Draw } from './screen/canvas.ts';
import { type Line, span, spread } from './screen/line.ts';
import type { Layout, Ui } from './ui.ts';

const SMALLEST = { width: 60, height: 15 };
/** Events have the longest lines, and get more where that leaves the others their 40 columns. */
const SHARES = { workers: 1, events: 4, graph: 3, observer: 3, sheet: 1 };

const CanvasContext = createContext<Canvas | undefined>(undefined);

interface AppProps {
  ui: Ui;
  layout: Layout;
  canvas: Canvas;
  onInput: Parameters<typeof useInput>[0];
}

export function App({ ui, layout, canvas, onInput }: AppProps): ReactNode {
  useInput(onInput);
  const { screen } = layout;
  const tooSmall: Draw = () => [[span(`Too small: atari needs ${SMALLEST.width}x${SMALLEST.height}.`, 'warn')]];
  const fits = screen.width >= SMALLEST.width && screen.height >= SMALLEST.height;
  return (
    <CanvasContext value={canvas}>
      <Box flexDirection="column" {...screen}>
        {fits ? <Panes ui={ui} layout={layout} /> : <Region flexGrow={1} draw={tooSmall} />}
        <Region height={1} draw={({ width }) => [ui.footer(width)]} />
      </Box>
    </CanvasContext>
  );
}

function Panes({ ui, layout }: Pick<AppProps, 'ui' | 'layout'>): ReactNode {
  const frame = (name: Layout['focus'], box: BoxProps): ReactNode => (
    <Frame key={name} pane={() => ui.pane(name)} focused={layout.focus === name} {...box} />
  );
  return (
    <>
      <Region height={layout.headerHeight} draw={() => ui.header(layout.screen)} />
      {layout.workersHeight > 0 && frame('workers', { height: layout.workersHeight })}
      <Box flexGrow={1} flexDirection={layout.direction}>
        {layout.body.map((name) =>
          frame(name, { flexBasis: 0, flexGrow: layout.screen.width >= 47 * layout.body.length ? SHARES[name] : 1 }),
        )}
      </Box>
    </>
  );
}

/** Without colour, a heavy border shows the focus. */
function Frame({ pane, focused, ...box }: BoxProps & { pane: () => Pane | undefined; focused: boolean }): ReactNode {
  const colour = use(CanvasContext)?.colour;
  const heavy = focused && !colour;
  const heading: Draw = ({ width }) => {
    const rule = span(heavy ? '━' : '─', focused ? 'accent' : 'dim');
    const { title = '', detail, note } = pane()?.heading() ?? {};
    const padded = (text: string | undefined): Line => (text ? [span(` ${text} `, 'dim')] : []);
    const left = [span(` ${title}${detail ? '' : ' '}`, focused ? 'heading' : 'strong'), ...padded(detail)];
    return [spread(left, padded(note), width, rule)];
  };
  return (
    <Box
      {...box}
      flexDirection="column"
      borderStyle={heavy ? 'bold' : 'round'}
      borderColor={focused && colour ? 'cyan' : undefined}
      borderDimColor={!focused}
    >
      {/* The content is drawn first, as the heading tells its position. */}
      <Box flexGrow={1} flexDirection="column-reverse">
        <Region flexGrow={1} draw={(size) => pane()?.draw(size, focused) ?? []} />
        <Region height={1} marginTop={-1} marginX={1} draw={heading} />
      </Box>
    </Box>
  );
}

/** A box whose rows the canvas draws. */
function Region({ draw, ...box }: BoxProps & { draw: Draw }): ReactNode {
  const canvas = use(CanvasContext);
  const element = useRef<DOMElement>(null);
  useLayoutEffect(() => (element.current ? canvas?.fill(element.current, draw) : undefined));
  return <Box ref={element} flexShrink={0} {...box} />;
}
