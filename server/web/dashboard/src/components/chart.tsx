import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Shows what `draw` makes for the width at hand. It redraws only when `inputs` or the width change. */
export function Chart({ draw, inputs }: { draw: (width: number) => Element | Element[]; inputs: unknown[] }) {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry.contentRect.width)));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (!width) return;
    const parts = [draw(width)].flat();
    // Plot adds inline style sheets, which the content security policy forbids. style.css stands in for them.
    for (const part of parts) for (const style of part.querySelectorAll("style")) style.remove();
    box.current?.replaceChildren(...parts);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- `inputs` stands for `draw`
  }, [width, ...inputs]);
  return <div class="chart" ref={box} />;
}
