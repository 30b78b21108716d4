-- Every change to a job's record, each in one atomic step. job-record.ts describes the operations.
-- A client sends a command again when its connection breaks, so each must be harmless when repeated.
-- All times are the server's, since the clocks of the machines differ.
local record, messages = KEYS[1], KEYS[2]
local input = cjson.decode(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function get(field) return redis.call('HGET', record, field) or nil end
local function set(...) redis.call('HSET', record, ...) end
local function lasts(field) return tonumber(get(field) or 0) > now end
local function extend(field) set(field, string.format('%d', now + input.leaseMs)) end
local function wake(field)
  local channel = get(field)
  if channel then redis.call('PUBLISH', channel, input.key) end
end

local operations = {}

function operations.submit()
  set('payload', input.payload, 'coordinator', input.channel)
  redis.call('HDEL', record, 'cancel')
  redis.call('PEXPIRE', record, input.keepMs)
  extend('watchedUntil')
  local answers, fields = {}, redis.call('HGETALL', record)
  for index = 1, #fields, 2 do
    local id = string.match(fields[index], '^answer:(.*)')
    if id then answers[id] = fields[index + 1] end
  end
  return answers
end

function operations.watch()
  if not get('payload') then return { missing = true } end
  extend('watchedUntil')
  redis.call('PEXPIRE', record, input.keepMs)
  if input.cancel and redis.call('HSETNX', record, 'cancel', 'asked') == 1 then wake('channel') end
  redis.call('XTRIM', messages, 'MINID', input.cursor)
  local state = { messages = {}, cursor = input.cursor, held = lasts('heldUntil') }
  for index, entry in ipairs(redis.call('XRANGE', messages, input.cursor, '+')) do
    local ms, sequence = string.match(entry[1], '(%d+)-(%d+)')
    state.messages[index] = entry[2][2]
    state.cursor = ms .. '-' .. (sequence + 1)
  end
  for _, field in ipairs({ 'holder', 'worker', 'cancel', 'commit', 'outcome', 'interrupted' }) do state[field] = get(field) end
  return state
end

function operations.answer()
  if not get('payload') then return {} end
  set('answer:' .. input.id, input.answer)
  wake('channel')
  return {}
end

function operations.claim()
  local previous = get('holder')
  if previous ~= input.holder then
    if get('outcome') or get('cancel') or lasts('heldUntil') or not lasts('watchedUntil') then return {} end
    if previous then redis.call('HINCRBY', record, 'losses', 1) end
    set('holder', input.holder, 'worker', input.worker, 'channel', input.channel)
  end
  extend('heldUntil')
  return { payload = get('payload'), commit = get('commit'), losses = tonumber(get('losses') or 0) }
end

function operations.report()
  if get('holder') ~= input.holder then return { lost = get('released') ~= input.holder } end
  extend('heldUntil')
  for _, message in ipairs(input.messages) do redis.call('XADD', messages, '*', 'message', message) end
  redis.call('PEXPIRE', messages, redis.call('PTTL', record))
  if get('cancel') == 'asked' then set('cancel', 'heard') end
  if input.commit then set('commit', input.commit) end
  if input.outcome then
    set(input.finished and 'outcome' or 'interrupted', input.outcome, 'released', input.holder)
    redis.call('HDEL', record, 'holder', 'heldUntil')
  end
  if input.outcome or #input.messages > 0 then wake('coordinator') end
  local answers = {}
  for _, id in ipairs(input.awaited) do answers[id] = get('answer:' .. id) end
  return { answers = answers, cancelled = get('cancel') ~= nil, watched = lasts('watchedUntil') }
end

function operations.remove()
  wake('channel')
  redis.call('DEL', record, messages)
  return {}
end

return cjson.encode(operations[ARGV[1]]())
