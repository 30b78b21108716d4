// The address holds the view, as in `#finding-f-2?severity=high`: a place on the page, and the fields of its forms.
// All of it is in the fragment, as a page that is served with a signed query must keep that.

let view = viewIn(location.hash);
/** The text field that made the last entry in the history. More typing in it makes no new one. */
let typedIn = '';

window.addEventListener('popstate', () => {
  view = viewIn(location.hash);
  typedIn = '';
});

/** @returns {string} The id of the element that the address leads to, or nothing. */
export function currentPlace() {
  return view.place;
}

/**
 * @param {string} place
 * @param {'pushState' | 'replaceState'} entry Whether Back returns to the view before.
 */
export function setPlace(place, entry) {
  view.place = place;
  if (entry === 'pushState') typedIn = '';
  const query = view.fields.size > 0 ? `?${view.fields.toString()}` : '';
  const hash = `${encodeURIComponent(place)}${query}`;
  history[entry](null, '', `${location.href.split('#')[0]}${hash && '#'}${hash}`);
  // Without a place, the browser returns to the pixel at which the reader was.
  history.scrollRestoration = place === '' ? 'auto' : 'manual';
}

/**
 * Keeps a form and the address alike, and calls `draw` now and after each change of either.
 * @param {HTMLFormElement} form
 * @param {string} place Where the address leads after a change in the form.
 * @param {() => void} draw
 */
export function followForm(form, place, draw) {
  const controls = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll('[name]')]);
  const restore = () => {
    for (const control of controls) {
      if (control.type === 'checkbox') control.checked = view.fields.has(control.name, control.value);
      else control.value = view.fields.get(control.name) ?? '';
    }
    draw();
  };
  form.addEventListener('input', ({ target }) => {
    for (const { name } of controls) view.fields.delete(name);
    for (const { name, value, type, checked } of controls) {
      if (type === 'checkbox' ? checked : value !== '') view.fields.append(name, value);
    }
    draw();
    const field = target instanceof HTMLInputElement && target.type === 'search' ? target.name : '';
    setPlace(place, field !== '' && field === typedIn ? 'replaceState' : 'pushState');
    typedIn = field;
  });
  form.addEventListener('submit', (event) => event.preventDefault());
  window.addEventListener('popstate', restore);
  restore();
}

/**
 * Reports a change that the script made to a form's fields.
 * @param {HTMLFormElement} form
 */
export function formChanged(form) {
  form.dispatchEvent(new Event('input'));
}

/**
 * @param {string} hash
 * @returns {{ place: string, fields: URLSearchParams }}
 */
export function viewIn(hash) {
  const [place = '', ...query] = hash.slice(1).split('?');
  // Unlike decodeURIComponent, this does not throw on a link that was cut short.
  return { place: new URLSearchParams(`=${place}`).get('') ?? '', fields: new URLSearchParams(query.join('?')) };
}
